// Package manifest defines manifest.json, which says what a result folder holds.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"kernlens/internal/regular"
)

// Names and versions of the format.
const (
	FileName   = "manifest.json"
	ReportName = "report.txt"
	// WorkMarker names the file that marks a folder of shards and job logs, which is no input.
	WorkMarker = "kernlens-slurm.json"
	// ArchiveMarker names the file that marks an archive, whose results are never replaced.
	ArchiveMarker = "kernlens-archive.json"
	Format        = "kernlens-result"
	// Version rises when an older release would misread a folder. Adding tables and columns does not raise it.
	Version = 1
)

// Manifest describes a result folder.
type Manifest struct {
	Format        string            `json:"format"`
	FormatVersion int               `json:"format_version"`
	ToolVersion   string            `json:"tool_version"`
	Command       string            `json:"command"`
	Run           string            `json:"run"`
	Time          time.Time         `json:"time"`
	Labels        map[string]string `json:"labels"`
	Settings      json.RawMessage   `json:"settings"`
	Roots         []Root            `json:"roots"`
	Tables        []Table           `json:"tables"`
	// Shard is set if the folder holds only part of a run, and so must not be taken for the whole.
	Shard *Shard `json:"shard,omitempty"`
}

// Shard says which part of a run a folder holds.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Plan is a digest of the whole run's inputs, settings and division, which all its shards share.
	Plan string `json:"plan"`
	// Columns is a digest of the tables' columns, which tells apart builds of one version.
	Columns string `json:"columns"`
	// Files and Bytes measure the whole run's inputs.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`

	// The rest is what a merge needs to judge the run as a whole.
	Paths    []string `json:"paths"`
	Warnings []string `json:"warnings,omitempty"`
	// UsedRules are the indexes of the rules that matched something in this shard.
	UsedRules []int `json:"used_rules,omitempty"`
	// Recognised is set if this shard read a file that stands alone.
	Recognised bool `json:"recognised"`
}

// Root says where the sources that start with Prefix were.
type Root struct {
	Prefix string `json:"prefix"`
	Path   string `json:"path"`
}

// Table describes one Parquet file.
type Table struct {
	Name   string `json:"name"`
	Rows   int64  `json:"rows"`
	SHA256 string `json:"sha256"`
}

// TableFile returns the name of a table's file.
func TableFile(table string) string { return table + ".parquet" }

// Files lists the folder's files.
func (m *Manifest) Files() []string {
	files := []string{FileName, ReportName}
	for _, t := range m.Tables {
		files = append(files, TableFile(t.Name))
	}
	return files
}

// ErrNotResult reports a folder with no manifest of ours.
var ErrNotResult = errors.New("not a result folder")

// Read reads a folder's manifest, and refuses a later format version.
func Read(folder string) (*Manifest, error) {
	const maxBytes = 64 << 20
	m, err := regular.Read(regular.Here, filepath.Join(folder, FileName), func(file regular.File) (*Manifest, error) {
		m := new(Manifest)
		return m, json.NewDecoder(io.LimitReader(file.Reader(), maxBytes)).Decode(m)
	})
	switch {
	case m == nil || m.Format != Format:
		return nil, fmt.Errorf("%s is %w: it has no readable %s from kernlens", folder, ErrNotResult, FileName)
	case m.FormatVersion != Version:
		return nil, fmt.Errorf("%s has result format %d, and this kernlens reads format %d", folder, m.FormatVersion, Version)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", filepath.Join(folder, FileName), err)
	}
	return m, nil
}

// Write writes the manifest as indented JSON.
func (m *Manifest) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(m)
}
