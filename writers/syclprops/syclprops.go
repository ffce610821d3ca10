// Package syclprops writes SYCL properties as the compiler's .prop text.
package syclprops

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"kernlens/internal/schema"
)

// Write writes the properties in order, with a heading wherever the set changes.
// It writes nothing if a name would be read back as something else, since the format has no escapes.
func Write(w io.Writer, properties []schema.PropertyValue) error {
	for _, p := range properties {
		if strings.ContainsAny(p.SetName, "\r\n") || strings.ContainsAny(p.Name, "=\r\n") || strings.HasPrefix(p.Name, "[") {
			return fmt.Errorf("a property file cannot hold the key %q in the set %q", p.Name, p.SetName)
		}
	}
	out := bufio.NewWriter(w)
	for i, p := range properties {
		if i == 0 || p.SetName != properties[i-1].SetName {
			_, _ = fmt.Fprintf(out, "[%s]\n", p.SetName) // Flush reports the error
		}
		if p.Type.Valid {
			_, _ = fmt.Fprintf(out, "%s=%d|%s\n", p.Name, p.Type.V, p.Text)
		}
	}
	return out.Flush()
}
