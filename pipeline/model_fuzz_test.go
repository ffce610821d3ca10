package pipeline_test

import (
	"bytes"
	"io"
	"math"
	"os"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/mca"
	"kernlens/transforms/bottleneck"
	"kernlens/writers/mcajson"
)

// fuzzModels holds that whatever a reader accepts can be judged, stored and exported.
func fuzzModels(f *testing.F, seeds string, read func(*mca.File, io.Reader) (bool, error)) {
	for _, path := range modelFiles(f, seeds) {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var gathered bottleneck.Rows
		out := mcajson.NewWriter("fuzzed")
		export := func(records []arrow.Record) {
			for _, record := range records {
				if record != nil {
					out.Add(record)
				}
			}
		}
		file := mca.File{Emit: func(r *schema.Region) error {
			if bottleneck.Judge(r, schema.Origin{Source: "fuzzed"}); r.Verdict == "" || r.Evidence == "" || math.IsNaN(r.ExcessCycles.V) {
				t.Errorf("no verdict: %+v", r.Bottleneck)
			}
			return gathered.Add(r, func(records []arrow.Record) error {
				export(records)
				return nil
			})
		}}
		_, err := read(&file, bytes.NewReader(data))
		check(t, err)
		export(gathered.Flush())
		check(t, out.Write(io.Discard))
	})
}

func FuzzModelJSON(f *testing.F) { fuzzModels(f, "*/v22.json", (*mca.File).ReadJSON) }

func FuzzModelText(f *testing.F) {
	fuzzModels(f, "*/v22.txt", func(file *mca.File, text io.Reader) (bool, error) { return file.ReadText(textfile.NewLines(text)) })
}
