package tabledocs_test

import (
	"flag"
	"os"
	"testing"

	"kernlens/internal/schema"
	"kernlens/writers/tabledocs"
)

var update = flag.Bool("update", false, "rewrite docs/tables.md")

func TestPageIsCurrent(t *testing.T) {
	const path = "../../docs/tables.md"
	want := tabledocs.Markdown(schema.All())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v); run go test ./writers/tabledocs -update", path, err)
	}
}
