package record

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
)

func sample(t testing.TB, pattern string) []byte {
	t.Helper()
	paths, _ := filepath.Glob("../../testdata/record/" + pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %v", pattern, paths)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestNoCutDescriptorOrGlobalsFilePassesAsWhole(t *testing.T) {
	descriptor, globals := sample(t, "v23-globals/1*.json"), sample(t, "v23-globals/*.globals")
	for n := range descriptor {
		_, err := readDescriptor(bytes.NewReader(descriptor[:n]), int64(n))
		if placed, ok := errors.AsType[*diag.Error](err); !ok || !placed.ByteOffset.Valid {
			t.Errorf("a descriptor cut at %d gives %v", n, err)
		}
	}
	for n := range globals {
		if _, err := readGlobals(bytes.NewReader(globals[:n]), int64(n), schema.NewLayout); err == nil {
			t.Errorf("globals cut at %d give no error", n)
		}
	}
}

func TestInconsistentDescriptorsAreRefused(t *testing.T) {
	whole := string(sample(t, "v23-globals/1*.json"))
	for want, edit := range map[string][2]string{
		"NumArgs is 4":   {`"NumArgs":3`, `"NumArgs":4`},
		"no Name":        {`"Name"`, `"Title"`},
		"/ArgPtrs/0":     {`[300,`, `[1.385e14,`},
		"2 ArgOffsets":   {`[0,0,0]`, `[0,0]`},
		"neither VAlloc": {`"VAllocAddr"`, `"Address"`},
		"duplicate":      {`"NumArgs":3`, `"NumArgs":3,"NumArgs":3`},
	} {
		text := strings.Replace(whole, edit[0], edit[1], 1)
		if _, err := readDescriptor(strings.NewReader(text), int64(len(text))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
}

func TestUnreleasedBuildsAreOfTheNewLayout(t *testing.T) {
	const text = `{"Name":"k","ArgPtrs":[9007199254740993],"VAllocAddr":16,"VAllocSize":32,"NumTeamsClause":4,"ThreadLimitClause":0}`
	d, err := readDescriptor(strings.NewReader(text), int64(len(text)))
	if err != nil || d.Layout != schema.NewLayout || d.Teams.V != 4 || d.Threads.Valid || d.Words[0] != 1<<53+1 {
		t.Errorf("got %+v, %v", d, err)
	}
}

func FuzzGlobals(f *testing.F) {
	f.Add(sample(f, "v23-globals/*.globals"))
	f.Add(sample(f, "v22-globals/*.globals"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for layout, overhead := range map[schema.Layout][2]int{schema.OldLayout: {0, 5}, schema.NewLayout: {4, 13}} {
			globals, err := readGlobals(bytes.NewReader(data), int64(len(data)), layout)
			size := overhead[0]
			for _, g := range globals {
				size += overhead[1] + len(g.Name) + int(g.Bytes)
			}
			if err == nil && size != len(data) {
				t.Errorf("the globals account for %d of %d bytes", size, len(data))
			}
		}
	})
}
