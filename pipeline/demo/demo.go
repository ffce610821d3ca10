// Package demo holds a small campaign of real LLVM 23 recordings: one replay
// with a true error, one with rounding noise and five that match. It
// also has an event log of one of those programs, from a build with LLVM 22,
// llvm-mca's report on the stencil kernel's loop (smooth.asm),
// and a GTPin dump with the GEMM counts from Intel's GTPin user guide.
package demo

import (
	"embed"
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
	return os.CopyFS(folder, campaign)
}
