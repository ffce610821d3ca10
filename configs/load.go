package configs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"kernlens/internal/textfile"
)

const (
	envPrefix    = "KERNLENS_"
	maxFileBytes = 16 << 20
)

// AddFileFlag declares --config, the one flag that [FromFlags] needs.
func AddFileFlag(flags *pflag.FlagSet) {
	flags.String("config", "", "settings `FILE` in YAML, TOML or JSON")
}

// AddFlags declares the flags of an analysis that [FromFlags] reads.
func AddFlags(flags *pflag.FlagSet) {
	addRunFlags(flags, "the last element of the first path")
	flags.Float64("rtol", 0, "relative tolerance for floats (default: by type)")
	flags.Float64("atol", 0, "absolute tolerance for floats (default 0)")
	flags.Int64("argument-limit", 0, "`BYTES` of live arguments that a SYCL kernel may have (default 2048)")
}

// AddChangeFlags declares those of compare and history.
func AddChangeFlags(flags *pflag.FlagSet) {
	addRunFlags(flags, "that of the latest run read")
	flags.Float64("min-effect", 0, "smallest change of a time that counts, as a `RATIO` (default 0.05)")
	flags.Float64("threshold", 0, "change of an exact metric that passes, as a `RATIO` (default 0)")
}

func addRunFlags(flags *pflag.FlagSet, defaultName string) {
	AddFileFlag(flags)
	flags.String("run", "", "`NAME` of the run (default: "+defaultName+")")
	flags.StringArray("label", nil, "`KEY=VALUE` to store with the run; may be repeated")
	flags.String("date", "", "`TIME` of the run, as 2026-03-14 or in RFC 3339 (default: now)")
	flags.Int("jobs", 0, "number of workers (default: one per core)")
}

// Load reads a settings file, if one is named, and lays KERNLENS_* variables over it.
func Load(file string) (Settings, error) { return load(file, pflag.NewFlagSet("", pflag.PanicOnError)) }

// FromFlags is [Load] for the file named by --config or KERNLENS_CONFIG, with the flags laid over both.
func FromFlags(flags *pflag.FlagSet) (Settings, error) {
	file, err := flags.GetString("config")
	if err != nil {
		return Settings{}, err
	}
	return load(cmp.Or(file, os.Getenv(envPrefix+"CONFIG")), flags)
}

func load(file string, flags *pflag.FlagSet) (Settings, error) {
	v := viper.New()
	if file != "" {
		if err := readFile(v, file); err != nil {
			return Settings{}, fmt.Errorf("settings file %s: %w", file, err)
		}
	}
	for _, key := range keysOf[Settings]() {
		if err := v.BindEnv(key, envPrefix+strings.ToUpper(key)); err != nil {
			return Settings{}, err
		}
		if flag := strings.ReplaceAll(key, "_", "-"); flags.Changed(flag) {
			v.Set(key, flags.Lookup(flag).Value.String())
		}
	}
	s, err := decode(v)
	if err == nil {
		labels, _ := flags.GetStringArray("label") // absent for Load
		s.Labels = append(s.Labels, labels...)
		err = s.Validate()
	}
	if err != nil {
		return Settings{}, fmt.Errorf("settings: %w", err)
	}
	return s, nil
}

// readFile checks the file by itself, so that a flag cannot hide a mistake in it.
func readFile(v *viper.Viper, path string) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"yaml", "yml", "toml", "json"}, format) {
		return errors.New("its name must end in .yaml, .yml, .toml or .json")
	}
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), maxFileBytes+1))
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	} else if len(text) > maxFileBytes {
		return fmt.Errorf("it is longer than %d MiB", maxFileBytes>>20)
	}
	v.SetConfigType(format)
	if err := v.ReadConfig(bytes.NewReader(text)); err != nil {
		return withLine(cmp.Or(errors.Unwrap(err), err), text)
	}
	known := keysOf[Settings]()
	for _, key := range slices.Sorted(slices.Values(v.AllKeys())) {
		switch top, _, nested := strings.Cut(key, "."); {
		case top == "labels" && nested:
			// Viper would change the letter case of a map's keys.
			return errors.New(`labels: write them as a list, such as ["compiler=clang-23"]`)
		case !slices.Contains(known, top):
			return fmt.Errorf("unknown key %q; the keys are %s", top, strings.Join(known, ", "))
		}
	}
	s, err := decode(v)
	return cmp.Or(err, s.Validate())
}

// withLine places a syntax error in JSON or TOML. YAML's name their line themselves.
func withLine(err error, text []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), err)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func decode(v *viper.Viper) (Settings, error) {
	var s Settings
	var seen mapstructure.Metadata
	err := v.Unmarshal(&s, func(c *mapstructure.DecoderConfig) {
		c.TagName, c.WeaklyTypedInput, c.Metadata = "json", false, &seen
		c.DecodeHook = mapstructure.ComposeDecodeHookFunc(
			mapstructure.DecodeHookFuncValue(checkNumber), mapstructure.DecodeHookFuncValue(dateAsText),
			mapstructure.DecodeHookFuncValue(parseText), mapstructure.StringToSliceHookFunc(","))
	})
	if err != nil {
		return s, cmp.Or(errors.Unwrap(err), err)
	}
	if len(seen.Unused) > 0 {
		return s, fmt.Errorf("unknown key %q; the keys of a rule are %s", slices.Min(seen.Unused), strings.Join(keysOf[Rule](), ", "))
	}
	return s, nil
}

// checkNumber stops 2.5 from becoming 2, and lets a whole number be a name.
func checkNumber(from, to reflect.Value) (any, error) {
	switch {
	case from.CanFloat() && to.CanInt() && (from.Float() != math.Trunc(from.Float()) || math.Abs(from.Float()) > 1<<53):
		return nil, fmt.Errorf("is %v, and must be a whole number", from.Float())
	case from.CanInt() && to.Kind() == reflect.String:
		return strconv.FormatInt(from.Int(), 10), nil
	}
	return from.Interface(), nil
}

// parseText converts a flag, a variable or a quoted value, and says in plain words what it had to be.
func parseText(from, to reflect.Value) (any, error) {
	value, err := mapstructure.DecodeHookExec(mapstructure.StringToBasicTypeHookFunc(), from, to)
	switch {
	case err == nil:
		return value, nil
	case to.Kind() == reflect.Bool:
		return nil, fmt.Errorf("is %q, and must be true or false", from)
	case to.CanInt():
		return nil, fmt.Errorf("is %q, and must be a whole number", from)
	}
	return nil, fmt.Errorf("is %q, and must be a number such as 0.05 or 1e-6", from)
}

// dateAsText undoes the parsing of an unquoted date by YAML and TOML. A run or a folder may be named by a day too.
func dateAsText(from, to reflect.Value) (any, error) {
	if to.Kind() != reflect.String {
		return from.Interface(), nil
	}
	switch value := from.Interface().(type) {
	case time.Time:
		return strings.TrimSuffix(value.Format(time.RFC3339Nano), "T00:00:00Z"), nil
	case fmt.Stringer: // TOML's dates without a zone
		return value.String(), nil
	}
	return from.Interface(), nil
}

func keysOf[T Settings | Rule]() []string {
	var keys []string
	for field := range reflect.TypeFor[T]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}
