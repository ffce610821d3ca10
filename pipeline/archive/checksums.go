package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"kernlens/internal/regular"
)

const checksumsName = "SHA256SUMS"

// checksums is a campaign's SHA256SUMS, in the format of sha256sum(1).
type checksums struct {
	folder string
	byFile map[string]string
	// err says what is wrong with the file. Its other lines still count.
	err error
}

var checksumLine = regexp.MustCompile(`^([0-9a-f]{64})  ((?:result/)?\w[\w.-]*)\n$`)

func readChecksums(folder string) checksums {
	text, err := os.ReadFile(filepath.Join(folder, checksumsName))
	sums := checksums{folder: folder, byFile: map[string]string{}, err: plainCause(err)}
	for line := range strings.Lines(string(text)) {
		if fields := checksumLine.FindStringSubmatch(line); fields != nil {
			sums.byFile[fields[2]] = fields[1]
		} else {
			sums.err = errors.New("a line of it is malformed")
		}
	}
	return sums
}

func (s checksums) check(file string) error {
	sum, err := hashFile(filepath.Join(s.folder, file))
	switch want, listed := s.byFile[file]; {
	case err != nil:
		return plainCause(err)
	case !listed:
		return fmt.Errorf("%s has no checksum for it", checksumsName)
	case sum != want:
		return fmt.Errorf("its SHA-256 is not the one in %s", checksumsName)
	}
	return nil
}

func writeChecksums(folder string, files []string) error {
	var text []byte
	for _, file := range files {
		sum, err := hashFile(filepath.Join(folder, file))
		if err != nil {
			return err
		}
		line := sum + "  " + file + "\n"
		if !checksumLine.MatchString(line) {
			return fmt.Errorf("%q is no name for a result's file", file)
		}
		text = append(text, line...)
	}
	return os.WriteFile(filepath.Join(folder, checksumsName), text, 0o666)
}

func hashFile(path string) (string, error) {
	return regular.Read(regular.Here, path, func(file regular.File) (string, error) {
		hash := sha256.New()
		_, err := io.CopyBuffer(hash, file.Reader(), make([]byte, min(file.Size+1, 1<<20)))
		return hex.EncodeToString(hash.Sum(nil)), err
	})
}

var errMissing = errors.New("it is missing")

// plainCause drops the path from an error, for a message that gives it already.
func plainCause(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
