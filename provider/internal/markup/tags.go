package markup

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A dialect writes each argument between tags, with no escapes.
type dialect struct {
	open  func() *regexp.Regexp // group 1 is the key; group 2, if any, says whether the value is a string
	close func() *regexp.Regexp // ends a value
	end   func() *regexp.Regexp // ends the call
	// padded says that a line end on each side of a value is not part of it.
	padded bool
}

const (
	keyPattern = `([^<>"\n]{1,128})`
	dsmlOpen   = `^<[｜|]+DSML[｜|]+ ?`
	// DeepSeek drops or doubles the bars of a closer, or misplaces its slash.
	dsmlClose = `^<(?:/[｜|]*DSML[｜|]*|[｜|]+/DSML[｜|]*|[｜|]+DSML[｜|]+/) ?`
	dsmlCalls = `(?:tool_|function_)?calls>`
)

var (
	qwenFunction = lazy(`^<function=` + namePattern + `>`)
	dsmlBegin    = lazy(dsmlOpen + dsmlCalls)
	dsmlInvoke   = lazy(dsmlOpen + `invoke name="` + namePattern + `" ?>`)
	dsmlEnd      = lazy(dsmlClose + dsmlCalls)

	qwenArgs = dialect{
		open:   lazy(`^<parameter=` + keyPattern + `>`),
		close:  lazy(`^</parameter>`),
		end:    lazy(`^</function>`),
		padded: true,
	}
	glmArgs = dialect{
		open:  lazy(`^<arg_key>` + keyPattern + `</arg_key>\s*<arg_value>`),
		close: lazy(`^</arg_value>`),
		end:   lazy(`^</tool_call>`),
	}
	dsmlArgs = dialect{
		open:  lazy(dsmlOpen + `parameter name="` + keyPattern + `"(?: string="(true|false)")? ?>`),
		close: lazy(dsmlClose + `parameter>`),
		end:   lazy(dsmlClose + `invoke>`),
	}
)

// toolCall reads what follows <tool_call>, which three families share.
func (r *reader) toolCall() error {
	if r.space(); strings.HasPrefix(r.rest(), "<function=") {
		err := r.function()
		for r.space(); err == nil && strings.HasPrefix(r.rest(), "<function="); r.space() {
			err = r.function()
		}
		return r.closed(err, "</tool_call>")
	}
	if name := r.match(toolName); name != nil {
		return r.tagged(name[1], &glmArgs)
	}
	return r.closed(r.jsonCalls(), "</tool_call>")
}

func (r *reader) function() error {
	name := r.match(qwenFunction)
	if name == nil {
		r.at++
		return errNoName
	}
	if r.space(); strings.HasPrefix(r.rest(), "{") { // Llama 3.1
		return r.closed(r.jsonArgs(name[1]), "</function>")
	}
	return r.tagged(name[1], &qwenArgs)
}

func (r *reader) dsml() error {
	name := r.match(dsmlInvoke)
	if name == nil {
		return errNoName
	}
	for ; name != nil; name = r.match(dsmlInvoke) {
		if err := r.tagged(name[1], &dsmlArgs); err != nil {
			return err
		}
	}
	r.match(dsmlEnd) // every call is whole without it
	return nil
}

// tagged reads a call's arguments and its closer.
func (r *reader) tagged(name string, d *dialect) error {
	var fields []string
	seen := map[string]bool{}
	for r.match(d.end) == nil {
		open := r.match(d.open)
		if open == nil {
			return fmt.Errorf("the call of %s has neither an argument nor a closing tag where one must be", name)
		}
		key := strings.TrimSpace(open[1])
		value, ok := r.taggedValue(d)
		if !ok || seen[key] {
			return fmt.Errorf("the argument %s of %s is not closed, or is given twice", key, name)
		}
		seen[key] = true
		if len(open) > 2 && open[2] == "true" {
			value = Quote(value)
		} else {
			value = r.typed(name, key, value)
		}
		fields = append(fields, Quote(key)+":"+value)
	}
	return r.assembled(name, "{"+strings.Join(fields, ",")+"}")
}

func (r *reader) assembled(name, object string) error {
	args, ok := Object(object)
	if !ok {
		return errors.New("the arguments do not form a JSON object")
	}
	r.calls = append(r.calls, Call{name, args})
	return nil
}

// taggedValue reads up to the closer that no opener in the value accounts for
// and that the call goes on from. Any other tag is part of the value.
func (r *reader) taggedValue(d *dialect) (string, bool) {
	from, depth := r.at, 0
	for {
		i := strings.IndexByte(r.rest(), '<')
		if i < 0 {
			r.at = len(r.text)
			return "", false
		}
		r.at += i
		value := r.text[from:r.at]
		switch {
		case r.match(d.open) != nil:
			depth++
		case r.match(d.close) == nil:
			r.at++
		case depth > 0:
			depth--
		default:
			if r.space(); d.open().MatchString(r.rest()) || d.end().MatchString(r.rest()) {
				return d.unpad(value), true
			}
		}
	}
}

func (d *dialect) unpad(value string) string {
	if !d.padded {
		return value
	}
	end := "\n"
	if strings.HasPrefix(value, "\r\n") {
		end = "\r\n"
	}
	return strings.TrimSuffix(strings.TrimPrefix(value, end), end)
}

// typed returns value as JSON of a type that the tool's schema allows. What
// fits no type stays a string, for the tool's own check to explain.
func (r *reader) typed(name, key, value string) string {
	schema := gjson.ParseBytes(r.schemas[name])
	types := typesOf(schema, schema.Get("properties."+gjson.Escape(key)), 4)
	literal := strings.TrimSpace(value)
	switch literal { // chat templates show earlier values in Python's spelling
	case "True", "False":
		literal = strings.ToLower(literal)
	case "None":
		literal = "null"
	}
	if slices.Contains(types, "string") || !json.Valid([]byte(literal)) {
		return Quote(value)
	}
	return literal
}

// typesOf lists the types that a part of root allows, to a depth.
func typesOf(root, part gjson.Result, depth int) []string {
	var types []string
	for _, t := range part.Get("type").Array() {
		types = append(types, t.Str)
	}
	if part.Get("enum.0").Type == gjson.String || part.Get("const").Type == gjson.String {
		types = append(types, "string")
	}
	if depth == 0 {
		return types
	}
	others := slices.Concat(part.Get("anyOf").Array(), part.Get("oneOf").Array(), part.Get("allOf").Array())
	if path, ok := strings.CutPrefix(part.Get("$ref").Str, "#/"); ok {
		others = append(others, root.Get(strings.ReplaceAll(gjson.Escape(path), gjson.Escape("/"), ".")))
	}
	for _, other := range others {
		types = append(types, typesOf(root, other, depth-1)...)
	}
	return types
}
