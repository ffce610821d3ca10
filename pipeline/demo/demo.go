// Package demo holds a small campaign of real captures. Of its LLVM 23 replays, one has a true
// error, one rounding noise, and five match. Beside them are an event log of one of those
// programs, llvm-mca's report on the stencil kernel's loop (smooth.asm), a SYCL library,
// and a GTPin dump with the GEMM counts from Intel's GTPin user guide.
package demo

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

//go:embed campaign
var files embed.FS

// Extract writes the campaign into a folder. It overwrites nothing.
func Extract(folder string) error {
	campaign, err := fs.Sub(files, "campaign")
	if err != nil {
		return err
	}
	if err = os.CopyFS(folder, campaign); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s holds such captures already; name a new folder: %w", folder, err)
	}
	return err
}
