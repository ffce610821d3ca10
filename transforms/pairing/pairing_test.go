package pairing_test

import (
	"strings"
	"testing"

	"kernlens/internal/kernelname"
	"kernlens/internal/table"
	"kernlens/transforms/instances"
	"kernlens/transforms/pairing"
)

// recorded reads words such as "a_main_l5++": the file, the kernel, and a plus for each extra team.
func recorded(words string) (all []*instances.Instance) {
	for word := range strings.FieldsSeq(words) {
		symbol := kernelname.Prefix + "0_" + strings.TrimRight(word, "+")
		i := &instances.Instance{Name: kernelname.Parse(symbol)}
		i.Launch.Source, i.Launch.Kernel, i.Launch.Teams = word, symbol, table.Some(int64(strings.Count(word, "+")))
		all = append(all, i)
	}
	return all
}

func TestMatch(t *testing.T) {
	for _, c := range [][3]string{
		{"a_f_l5", "b_f_l9+", "a_f_l5=b_f_l9+"},
		{"a_f_l9 a_f_l5", "b_f_l9 b_f_l12", "a_f_l9=b_f_l12 a_f_l5=b_f_l9"},
		{"a_f_l5 a_f_l9", "b_f_l6", "a_f_l5= a_f_l9= =b_f_l6"},
		{"a_f_l5 a_f_l5+", "b_f_l6+ b_f_l6++", "a_f_l5= a_f_l5+=b_f_l6+ =b_f_l6++"},
		{"a_f_l5 b_f_l5", "b_f_l5 a_f_l5", "a_f_l5=a_f_l5 b_f_l5=b_f_l5"},
		{"a_f_l5 b_f_l5", "c_f_l5 d_f_l5", "a_f_l5= b_f_l5= =c_f_l5 =d_f_l5"},
		{"a_f_l5", "a_g_l5", "a_f_l5= =a_g_l5"},
	} {
		var got []string
		for _, pair := range pairing.Match(recorded(c[0]), recorded(c[1])) {
			var names [2]string
			for side, instance := range []*instances.Instance{pair.Base, pair.New} {
				if instance != nil {
					names[side] = instance.Launch.Source
				}
			}
			if unpaired := pair.Base == nil || pair.New == nil; unpaired != (pair.Problem != "") {
				t.Errorf("%v has the problem %q", names, pair.Problem)
			}
			got = append(got, names[0]+"="+names[1])
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s against %s gives %v, want %s", c[0], c[1], got, c[2])
		}
	}
}
