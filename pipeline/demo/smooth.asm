# The path that the recorded stencil kernel takes round its loop, from llvm-objdump on its image.
# .ci/checks/mca.sh has the command that makes campaign/stencil/smooth.mca.txt from it.
# LLVM-MCA-BEGIN smooth
movq	%rcx, %rax
orq	%r12, %rax
shrq	$0x20, %rax
jne	.L13b0
movl	%ecx, %eax
xorl	%edx, %edx
divl	%r15d
jmp	.L13b8
leal	0x1(%rax), %r9d
imull	%ebx, %r9d
leal	(%rdx,%r9), %r8d
incl	%r8d
movslq	%r8d, %r8
movsd	(%rsi,%r8,8), %xmm2
mulsd	%xmm1, %xmm2
addl	%edx, %r9d
movslq	%r9d, %r9
movsd	(%rsi,%r9,8), %xmm3
mulsd	%xmm0, %xmm3
addsd	%xmm2, %xmm3
movsd	0x8(%rsi,%r8,8), %xmm2
mulsd	%xmm0, %xmm2
addsd	%xmm3, %xmm2
movl	%eax, %r9d
imull	%ebx, %r9d
addl	%edx, %r9d
incl	%r9d
movslq	%r9d, %r9
movsd	(%rsi,%r9,8), %xmm3
mulsd	%xmm0, %xmm3
addsd	%xmm2, %xmm3
addl	$0x2, %eax
imull	%ebx, %eax
addl	%edx, %eax
incl	%eax
cltq
movsd	(%rsi,%rax,8), %xmm2
mulsd	%xmm0, %xmm2
addsd	%xmm3, %xmm2
movsd	%xmm2, (%rdi,%r8,8)
incq	%rcx
cmpq	%rcx, %r14
je	.L1364
# LLVM-MCA-END
