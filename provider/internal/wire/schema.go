package wire

import (
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// maxFittedBytes caps the schemas that a fitter remembers.
const maxFittedBytes = 4 << 20

// A fitter fits tools to the services. It remembers each schema, since every
// step offers the same tools again. The zero fitter is ready for concurrent use.
type fitter struct {
	mu     sync.Mutex
	fitted map[string]*fittedSchema // by the original
	size   int
}

// A fittedSchema is shared by requests, which must not change it.
type fittedSchema struct {
	text []byte
	// realNames has the property that each alias in text stands for, or is nil.
	realNames map[string]string
}

// fitTools returns tools with schemas that every service takes: an object with
// properties, no combinator at the root, and only plain property names. A tool
// named in loose gets a schema that says nothing, and its own in the description.
//
// A schema may so come to allow more than it did. The dispatcher checks
// arguments against the real one.
func (f *fitter) fitTools(tools []provider.Tool, loose []string) ([]provider.Tool, aliases, error) {
	fitted := slices.Clone(tools)
	names := aliases{}
	for i, t := range tools {
		schema := f.fit(t.Schema)
		if schema == nil {
			return nil, nil, Errorf(provider.BadRequest, "the schema of the tool %q is not a JSON object", t.Name)
		}
		if slices.Contains(loose, t.Name) {
			fitted[i].Description += "\nIts arguments follow this JSON Schema: " + validText(t.Schema)
			schema = f.fit(nil)
		}
		fitted[i].Schema = schema.text
		if schema.realNames != nil {
			names[t.Name] = schema.realNames
		}
	}
	return fitted, names, nil
}

// fit returns nil for a schema that is neither empty nor a JSON object.
func (f *fitter) fit(original []byte) *fittedSchema {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.fitted[string(original)]; known != nil {
		return known
	}
	schema := validText(original)
	if schema != "" && !IsObject(schema) {
		return nil
	}
	text, realNames := disguiseSchema(flatten(gjson.Parse(schema)))
	fitted := &fittedSchema{text: []byte(text), realNames: realNames}
	if f.fitted == nil || f.size > maxFittedBytes {
		f.fitted = map[string]*fittedSchema{}
		f.size = 0
	}
	f.fitted[string(original)] = fitted
	f.size += len(original) + len(text)
	return fitted
}

func validText(data []byte) string { return strings.ToValidUTF8(string(data), "\ufffd") }

// maxBranchDepth stops a schema whose branches refer to each other.
const maxBranchDepth = 4

// flatten moves the properties of a schema's branches up to its root.
func flatten(root gjson.Result) string {
	var all merged
	all.add(root, root, true, 0)

	fields := []string{`"type":"object"`}
	for key, value := range root.ForEach {
		switch key.Str {
		case "type", "properties", "required", "oneOf", "anyOf", "allOf", "not", "enum", "$ref":
		default:
			fields = append(fields, key.Raw+":"+value.Raw)
		}
	}
	properties := make([]string, len(all.properties))
	for i, p := range all.properties {
		schema := p.schemas[0]
		if len(p.schemas) > 1 {
			schema = `{"anyOf":[` + strings.Join(p.schemas, ",") + "]}"
		}
		properties[i] = p.name + ":" + schema
	}
	fields = append(fields, `"properties":{`+strings.Join(properties, ",")+"}")
	if len(all.required) > 0 {
		fields = append(fields, `"required":[`+strings.Join(all.required, ",")+"]")
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// merged is what a schema and its branches say of the arguments, as JSON texts.
type merged struct {
	properties []*property
	byName     map[string]*property
	required   []string
	followed   []string // references
}

type property struct {
	name    string
	schemas []string // one for each way in which a branch describes it
}

// add takes in one branch. Only a binding one, which holds whichever choice the
// model makes, can require a property.
func (m *merged) add(root, branch gjson.Result, binding bool, depth int) {
	if depth > maxBranchDepth {
		return
	}
	for name, schema := range branch.Get("properties").ForEach {
		m.addProperty(name.Raw, schema.Raw)
	}
	for _, name := range branch.Get("required").Array() {
		if binding && name.Type == gjson.String && !slices.Contains(m.required, name.Raw) {
			m.required = append(m.required, name.Raw)
		}
	}
	if ref := branch.Get("$ref").Str; ref != "" && !slices.Contains(m.followed, ref) {
		m.followed = append(m.followed, ref)
		m.add(root, resolve(root, ref), binding, depth+1)
	}
	for _, keyword := range []string{"allOf", "oneOf", "anyOf"} {
		for _, inner := range branch.Get(keyword).Array() {
			m.add(root, inner, binding && keyword == "allOf", depth+1)
		}
	}
}

func (m *merged) addProperty(name, schema string) {
	if name == "" { // properties was not an object
		return
	}
	p := m.byName[name]
	if p == nil {
		if m.byName == nil {
			m.byName = map[string]*property{}
		}
		p = &property{name: name}
		m.byName[name] = p
		m.properties = append(m.properties, p)
	}
	if !slices.Contains(p.schemas, schema) {
		p.schemas = append(p.schemas, schema)
	}
}

// resolve follows a reference within root, such as #/$defs/Query.
func resolve(root gjson.Result, ref string) gjson.Result {
	path, local := strings.CutPrefix(ref, "#/")
	if !local {
		return gjson.Result{}
	}
	for step := range strings.SplitSeq(path, "/") {
		root = root.Get(gjson.Escape(step))
	}
	return root
}
