package pipeline

import (
	"context"

	"kernlens/transforms/instances"
)

// RecordedFolder is a folder that holds recordings.
type RecordedFolder struct {
	// Path is absolute, and has no links in it.
	Path string
	// Instances are in recording order.
	Instances []*instances.Instance
}

// Recordings finds what [Analyze] would under a folder, without reading a snapshot.
// It serves the workflows that come before an analysis.
func Recordings(ctx context.Context, path string) ([]RecordedFolder, error) {
	r, err := newRun(analyzeCommand, []string{path}, Options{})
	if err != nil {
		return nil, err
	}
	folders, err := r.discover(ctx, r.roots)
	if err != nil {
		return nil, err
	}
	var recorded []RecordedFolder
	for _, f := range folders {
		if f.err != nil {
			return nil, f.err
		}
		l := openLedger(f)
		all, err := r.read(ctx, l, nil)
		if l.dir.Close(); err != nil {
			return nil, err
		}
		if len(all) > 0 {
			recorded = append(recorded, RecordedFolder{f.path, all})
		}
	}
	return recorded, nil
}
