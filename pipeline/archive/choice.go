package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"kernlens/internal/filelist"
	"kernlens/internal/manifest"
)

// SettingsName is the settings file that comes with chosen kernels.
const SettingsName = "kernlens-settings.json"

// choice says which entries of a list to restore.
type choice struct {
	followLinks bool
	// outside holds the files that were read through links out of the campaign, and the paths that lead to them.
	outside map[string]bool
	// paths holds what is wanted, with the folders and links that lead to it. If nil, everything is.
	paths    map[string]bool
	settings []byte
}

func (c *choice) wants(entry *filelist.Entry) bool {
	switch {
	case c.paths != nil && !c.paths[entry.Path]:
		return false
	case entry.Kind == filelist.Link:
		return !c.outside[entry.Path]
	}
	return entry.Kind != filelist.Outside || c.followLinks
}

func (c *campaignFolder) choose(ctx context.Context, list string, options RestoreOptions, report *reporter) (*choice, error) {
	chosen := &choice{followLinks: options.FollowLinks, outside: map[string]bool{}}
	var kernels *kernelFiles
	if len(options.Kernels)+len(options.Folders) > 0 {
		var err error
		if kernels, err = c.findKernels(ctx, options.Kernels, options.Folders); err != nil {
			return nil, err
		}
		kernels.noteUnmatched(report)
		if chosen.settings, err = settingsOf(filepath.Join(c.path, resultFolder)); err != nil {
			return nil, err
		}
		chosen.followLinks, chosen.paths = true, map[string]bool{}
	}
	if !chosen.followLinks {
		return chosen, nil
	}
	links := map[string]string{}
	var wanted []string
	for entry, err := range readList(list) {
		if err != nil {
			return nil, err
		}
		if entry.Kind == filelist.Link {
			links[entry.Path] = entry.Target
		}
		if entry.Kind == filelist.Outside {
			addWithParents(chosen.outside, entry.Path)
		}
		if kernels != nil && entry.Kind != filelist.Folder && kernels.need(asSource(entry.Path)) {
			wanted = append(wanted, entry.Path)
		}
	}
	if kernels != nil && len(wanted) == 0 {
		return nil, fmt.Errorf("the files of the chosen kernels are not in campaign %s, whose result covers other folders too", c.name)
	}
	for _, file := range wanted {
		chosen.include(file, links)
	}
	return chosen, nil
}

func addWithParents(set map[string]bool, file string) {
	for ; !set[file]; file = path.Dir(file) {
		set[file] = true
	}
}

// include wants a file and, where its path goes through links inside the campaign, what they lead to.
func (c *choice) include(file string, links map[string]string) {
	const maxLinks = 40
	if addWithParents(c.paths, file); c.outside[file] {
		return
	}
	at, ahead := ".", strings.Split(file, "/")
	for followed := 0; len(ahead) > 0 && followed < maxLinks; {
		next := path.Join(at, ahead[0])
		if ahead = ahead[1:]; !filepath.IsLocal(next) {
			return
		}
		c.paths[next] = true
		if target, isLink := links[next]; !isLink {
			at = next
		} else if path.IsAbs(target) {
			return
		} else {
			ahead, followed = append(strings.Split(target, "/"), ahead...), followed+1
		}
	}
}

// settingsOf returns a result's settings as a settings file, less the number of workers, which suited another machine.
func settingsOf(result string) ([]byte, error) {
	m, err := manifest.Read(result)
	if err != nil {
		return nil, err
	}
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(m.Settings, &settings); err != nil {
		return nil, fmt.Errorf("the settings in %s: %w", result, err)
	}
	delete(settings, "jobs")
	text, err := json.MarshalIndent(settings, "", "  ")
	return append(text, '\n'), err
}
