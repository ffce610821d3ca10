package capture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed library
var librarySource embed.FS

// OpenMP unloads its tool while the offload runtime may still print through it, hence nodelete.
var compilerFlags = []string{"-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-Wl,-z,nodelete"}

// library returns the path of the C library, which it builds on first use.
func library(ctx context.Context) (string, error) {
	cache, err := cacheFolder()
	if err != nil {
		return "", err
	}
	sources, _ := fs.Glob(librarySource, "library/*") // the pattern is valid
	path := filepath.Join(cache, libraryName(sources))
	if isUsable(path) {
		return path, nil
	}
	// Ranks that start together each build their own, and the first to finish puts it in place.
	scratch, err := os.MkdirTemp(cache, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	built, err := compile(ctx, scratch, sources)
	if err != nil {
		return "", err
	}
	if err := os.Chmod(built, 0o700); err != nil {
		return "", err
	}
	// A link replaces nothing. On NFS, replacing a library crashes the programs that other nodes run with it.
	if err := os.Link(built, path); err == nil || isUsable(path) {
		return path, nil
	}
	return path, os.Rename(built, path)
}

func isUsable(library string) bool {
	info, err := os.Lstat(library)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && isProtected(info)
}

// libraryName also depends on the system, since unlike nodes may share a home folder.
func libraryName(sources []string) string {
	release, _ := os.ReadFile("/etc/os-release") // optional
	hash := sha256.New()
	hash.Write(release)
	hash.Write([]byte(strings.Join(compilerFlags, " ")))
	for _, name := range sources {
		text, _ := librarySource.ReadFile(name) // embedded
		hash.Write(text)
	}
	return fmt.Sprintf("capture-%s-%x.so", runtime.GOARCH, hash.Sum(nil)[:8])
}

func compile(ctx context.Context, scratch string, sources []string) (string, error) {
	compiler, err := findCompiler()
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(scratch, librarySource); err != nil {
		return "", err
	}
	output := filepath.Join(scratch, "capture.so")
	args := slices.Concat(compiler[1:], compilerFlags, []string{"-o", output})
	for _, name := range sources {
		if filepath.Ext(name) == ".c" {
			args = append(args, filepath.Join(scratch, name))
		}
	}
	build := exec.CommandContext(ctx, compiler[0], append(args, "-ldl")...)
	build.Stdin = noInput()
	if said, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s cannot build the capture library (%w); set CC to a GCC or Clang\n%s", compiler[0], err, bytes.TrimSpace(said))
	}
	return output, nil
}

func findCompiler() ([]string, error) {
	if chosen := strings.Fields(os.Getenv("CC")); len(chosen) > 0 {
		return chosen, nil
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if _, err := exec.LookPath(name); err == nil {
			return []string{name}, nil
		}
	}
	return nil, errors.New("the capture library is built on first use, and there is no C compiler: put cc on PATH, or set CC")
}

// cacheFolder finds a place from which it is safe to load code.
func cacheFolder() (string, error) {
	candidates := []string{filepath.Join(os.TempDir(), "kernlens-"+strconv.Itoa(os.Geteuid()))}
	if home, err := os.UserCacheDir(); err == nil {
		candidates = slices.Insert(candidates, 0, filepath.Join(home, "kernlens"))
	}
	var faults []error
	for _, candidate := range candidates {
		path, err := privateFolder(candidate)
		if err == nil {
			return path, nil
		}
		faults = append(faults, err)
	}
	return "", fmt.Errorf("there is no safe place for the capture library; set XDG_CACHE_HOME to a folder of your own:\n%w", errors.Join(faults...))
}

// privateFolder makes a folder, and checks that no other user can change or replace it.
func privateFolder(path string) (string, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(path, ": ") {
		return "", fmt.Errorf("%s has a colon or a space, which the loader takes for a separator", path)
	}
	for folder := path; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		info, err := os.Lstat(folder)
		if err != nil {
			return "", err
		}
		// In a sticky folder such as /tmp, others can only add to what is there.
		if isSticky := folder != path && info.Mode()&fs.ModeSticky != 0; !isProtected(info) && (!isSticky || !hasTrustedOwner(info)) {
			return "", fmt.Errorf("other users can write to %s", folder)
		}
	}
	return path, unix.Access(path, unix.W_OK)
}

func isProtected(info fs.FileInfo) bool {
	return hasTrustedOwner(info) && info.Mode().Perm()&0o022 == 0
}

func hasTrustedOwner(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == os.Geteuid())
}
