package ncu

import "testing"

func TestEveryLocale(t *testing.T) {
	for text, want := range map[string]float64{
		"1234567.25": 1234567.25, "1,234,567.25": 1234567.25, "1.234.567,25": 1234567.25, "1 234 567,25": 1234567.25,
		"1\u202f234\u202f567,25": 1234567.25, "1'234'567.25": 1234567.25, "12,34,567.25": 1234567.25,
		"1.024": 1024, "1,024": 1024, "1.234.567": 1234567, "1.250000": 1.25, "0.125": 0.125, "1266.125": 1266.125, "1,266.125": 1266.125,
		"7 {929}": 7, "1,024.00; 2.00": 1026,
	} {
		if got, err := parseAmount(text); err != nil || got.V.float() != want {
			t.Errorf("%q gives %v (%v), want %v", text, got.V.float(), err, want)
		}
	}
	if got, _ := parseAmount("9007199254740993.000000"); got.V.times(1).V != 1<<53+1 {
		t.Errorf("a large count becomes %v", got)
	}
	for _, text := range []string{"", "-", "n/a"} {
		if got, err := parseAmount(text); got.Valid || err != nil {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}
