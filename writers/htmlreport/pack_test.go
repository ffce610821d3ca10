package htmlreport

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// noisySection has rows that do not compress: each has 16 random bytes in its cell and 160 in its detail.
func noisySection(rows int) *section {
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	s := &section{columns: []column{{"kernel", nameColumn}}}
	for range rows {
		d := &detail{}
		for range 20 {
			d.Text += fmt.Sprintf("%x", random.Uint64())
		}
		s.rows = append(s.rows, row{Cells: []cell{text(fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()))}, Detail: d})
	}
	s.total = rows
	return s
}

func TestPackCutsDetailsBeforeRowsAndSaysSo(t *testing.T) {
	for _, c := range []struct {
		budget      int
		hasEveryRow bool
		leftOut     string
	}{
		{2_000_000, true, ""},
		{500_000, true, "the pictures of all but the first"},
		{100_000, false, " of 5,000 rows, and the pictures of all but the first 200 rows"},
	} {
		large, small := noisySection(5000), noisySection(50)
		first := large.rows[0].Cells[0]
		if err := pack([]*section{large, small}, c.budget); err != nil {
			t.Fatal(err)
		}
		if size := large.size() + small.size(); size > c.budget || small.LeftOut() != "" {
			t.Errorf("%d bytes of %d; the small section says %q", size, c.budget, small.LeftOut())
		}
		if note := large.LeftOut(); !strings.Contains(note, c.leftOut) || (note == "") != (c.leftOut == "") {
			t.Errorf("in %d bytes, the note is %q", c.budget, note)
		}
		if (len(large.rows) == 5000) != c.hasEveryRow || large.rows[0].Cells[0] != first || large.rows[0].Detail == nil {
			t.Errorf("in %d bytes, there are %d rows, and the first is %+v", c.budget, len(large.rows), large.rows[0])
		}
	}
}
