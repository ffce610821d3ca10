package parquetfile

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/parquet-go/parquet-go"
)

// orderedGroup keeps columns in the order declared; parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetSchema(schema *arrow.Schema) (*parquet.Schema, error) {
	group := parquet.Group{}
	for _, field := range schema.Fields() {
		node, err := nodeFor(field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
		if field.Nullable {
			node = parquet.Optional(node)
		}
		group[field.Name] = node
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int {
		return schema.FieldIndices(a.Name())[0] - schema.FieldIndices(b.Name())[0]
	})
	return parquet.NewSchema("schema", orderedGroup{group, fields}), nil
}

func nodeFor(t arrow.DataType) (parquet.Node, error) {
	switch id := t.ID(); {
	case id == arrow.UINT64:
		return packed(parquet.Uint(64)), nil
	case id == arrow.INT64:
		return packed(parquet.Int(64)), nil
	case arrow.IsSignedInteger(id):
		return parquet.Int(t.(arrow.FixedWidthDataType).BitWidth()), nil
	case arrow.IsUnsignedInteger(id):
		return parquet.Uint(t.(arrow.FixedWidthDataType).BitWidth()), nil
	// Measured floats hardly compress, and trying takes most of an export's time.
	case id == arrow.FLOAT32:
		return parquet.Compressed(parquet.Leaf(parquet.FloatType), &parquet.Uncompressed), nil
	case id == arrow.FLOAT64:
		return parquet.Compressed(parquet.Leaf(parquet.DoubleType), &parquet.Uncompressed), nil
	case id == arrow.BOOL:
		return parquet.Leaf(parquet.BooleanType), nil
	case id == arrow.STRING:
		// Neighbouring rows mostly repeat a path or a name, or its start.
		return parquet.Encoded(parquet.String(), &parquet.DeltaByteArray), nil
	case id == arrow.TIMESTAMP:
		return parquet.Timestamp(parquet.Microsecond), nil
	case id == arrow.LIST:
		item, err := nodeFor(t.(*arrow.ListType).Elem())
		return parquet.List(item), err
	case id == arrow.MAP:
		return parquet.Map(parquet.String(), parquet.Optional(parquet.String())), nil
	}
	return nil, fmt.Errorf("no Parquet type for %s", t)
}

// packed stores differences in as few bits as they need, which leaves nothing to compress.
func packed(node parquet.Node) parquet.Node {
	return parquet.Compressed(parquet.Encoded(node, &parquet.DeltaBinaryPacked), &parquet.Uncompressed)
}

// arrowSchemaKey is where pandas, Polars and Arrow look for the columns' descriptions and units.
const arrowSchemaKey = "ARROW:schema"

func encodeArrowSchema(schema *arrow.Schema) (string, error) {
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close()
	return base64.StdEncoding.EncodeToString(stream.Bytes()), err
}
