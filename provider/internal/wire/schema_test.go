package wire

import (
	"reflect"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

func FuzzFitTools(f *testing.F) {
	f.Add(`{"properties":{"$a":{"properties":{"properties":{},"":1}}},"required":["$a",1],"oneOf":[{"$ref":"#/x"}],"x":{"properties":[1]}}`, `{"$a":[{"":1}]}`)
	f.Add(`{"properties":"a","allOf":7}`, `{`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		tools, names, err := new(fitter).fitTools([]provider.Tool{{Name: "t", Schema: []byte(schema)}}, nil)
		if err != nil {
			return
		}
		if !IsObject(string(tools[0].Schema)) {
			t.Fatalf("%s became %s", schema, tools[0].Schema)
		}
		for name := range gjson.GetBytes(tools[0].Schema, "properties").ForEach {
			if aliasOf(name.Str) != name.Str {
				t.Fatalf("%s still has the name %q", tools[0].Schema, name.Str)
			}
		}
		if disguised := names.disguise(provider.Call{Name: "t", Args: args}); IsObject(disguised) != IsObject(args) {
			t.Fatalf("%s became %s", args, disguised)
		}
	})
}

func TestARememberedSchemaFitsLikeANewOne(t *testing.T) {
	var used fitter
	schemas := []string{`{"properties":{"$a":{}}}`, `{"properties":{"b":{}}}`, ``, `[]`}
	for range 2 {
		for i, schema := range schemas {
			for _, loose := range [][]string{nil, {"t"}} {
				tools := []provider.Tool{{Name: "t", Schema: []byte(schema)}, {Name: "u", Schema: []byte(schemas[i/2])}}
				got, gotNames, gotErr := used.fitTools(tools, loose)
				want, wantNames, wantErr := new(fitter).fitTools(tools, loose)
				if !reflect.DeepEqual([]any{got, gotNames, gotErr}, []any{want, wantNames, wantErr}) {
					t.Errorf("%s became %s, %v, %v; want %s, %v, %v", schema, got, gotNames, gotErr, want, wantNames, wantErr)
				}
			}
		}
	}
}
