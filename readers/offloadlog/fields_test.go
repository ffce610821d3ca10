package offloadlog

import "testing"

func FuzzFieldsDoNotDependOnTheLineBefore(f *testing.F) {
	const line = "endpoint=1 optype=2 target_data=0x7d0 (0x81) host_op_id=0x7c8 (0x83) src=(nil) dest_device_num=-1 bytes=16 ns"
	for _, next := range []string{line, line + " hash=c5", line[:len(line)-4], "endpoint=2  optype=17 target_id=4", "kind= endpoint=ompt_scope_end"} {
		f.Add(line, next)
	}
	f.Fuzz(func(t *testing.T, before, text string) {
		var reused, fresh fields
		reused.parse([]byte(before))
		got, want := reused.parse([]byte(text)), fresh.parse([]byte(text))
		if got != want || want && (reused.values != fresh.values || reused.present != fresh.present) {
			t.Errorf("got %t %v, want %t %v", got, reused.values, want, fresh.values)
		}
	})
}
