//go:build !amd64 || purego

package elementwise

import "kernlens/internal/element"

// Each of these returns how many bytes it handled.

func scanVectors(_, _ []byte, _ uint64, _ []uint64, _ *Counts) int           { return 0 }
func measureVectors(_ element.Type, _, _ []byte, _ *Errors) int              { return 0 }
func judgeVectors(_ element.Type, _ Tolerance, _, _ []byte, _ *Failures) int { return 0 }
