package wire

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

const (
	maxPropertyName = 64
	// maxRenameDepth is far deeper than any tool's arguments.
	maxRenameDepth = 64
)

// aliases holds, for each tool, the property names that its schema was given in
// place of its own, and what each stands for. Anthropic refuses a whole request
// for one name such as $filter or ids[], also behind a gateway.
//
// Only the service sees an alias. The history keeps the real names.
type aliases map[string]map[string]string

// aliasOf returns name if services take it, else one that they do. It depends on
// the name alone, so that requests keep their prefix.
func aliasOf(name string) string {
	plain := strings.Map(func(r rune) rune {
		allowed := r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if allowed {
			return r
		}
		return '_'
	}, name)
	if plain == name && name != "" && len(name) <= maxPropertyName {
		return name
	}
	return fmt.Sprintf("%.50s_%06x", strings.Trim(plain, "_"), crc32.ChecksumIEEE([]byte(name))>>8)
}

// disguiseSchema returns a schema with aliases, and what each stands for.
func disguiseSchema(schema string) (string, map[string]string) {
	found := map[string]string{}
	findAliases(gjson.Parse(schema), found, 0)
	if len(found) == 0 {
		return schema, nil
	}
	return renameSchema(gjson.Parse(schema), "", 0), found
}

func findAliases(schema gjson.Result, found map[string]string, depth int) {
	if schema.Type != gjson.JSON || depth > maxRenameDepth {
		return
	}
	for key, value := range schema.ForEach {
		if key.Str != "properties" || !value.IsObject() {
			findAliases(value, found, depth+1)
			continue
		}
		for name, inner := range value.ForEach {
			if alias := aliasOf(name.Str); alias != name.Str {
				found[alias] = name.Str
			}
			findAliases(inner, found, depth+2)
		}
	}
}

// renameSchema rewrites the part of a schema that stands under keyword.
func renameSchema(value gjson.Result, keyword string, depth int) string {
	if keyword == "required" && value.Type == gjson.String {
		return quoted(aliasOf(value.Str))
	}
	if depth > maxRenameDepth {
		return value.Raw
	}
	return rebuild(value, func(key string, inner gjson.Result) (string, string) {
		switch {
		case value.IsArray():
			return "", renameSchema(inner, keyword, depth+1)
		case keyword == "properties":
			return aliasOf(key), renameSchema(inner, "", depth+1)
		}
		return key, renameSchema(inner, key, depth+1)
	})
}

// disguise returns the arguments of an earlier call with aliases.
func (a aliases) disguise(call provider.Call) string {
	return a.renameArgs(call, func(key string) string {
		if alias := aliasOf(key); a[call.Name][alias] == key && key != "" {
			return alias
		}
		return key
	})
}

// reveal returns the arguments of a new call with the real names.
func (a aliases) reveal(call provider.Call) string {
	return a.renameArgs(call, func(key string) string {
		if name, ok := a[call.Name][key]; ok {
			return name
		}
		return key
	})
}

func (a aliases) renameArgs(call provider.Call, rename func(string) string) string {
	if a[call.Name] == nil || !IsObject(call.Args) {
		return call.Args
	}
	return renameKeys(gjson.Parse(call.Args), rename, 0)
}

func renameKeys(value gjson.Result, rename func(string) string, depth int) string {
	if depth > maxRenameDepth {
		return value.Raw
	}
	return rebuild(value, func(key string, inner gjson.Result) (string, string) {
		return rename(key), renameKeys(inner, rename, depth+1)
	})
}

// rebuild writes an object or an array again, in order, with each member as
// change returns it. Any other value stays as it is.
func rebuild(value gjson.Result, change func(key string, inner gjson.Result) (newKey, raw string)) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	var members []string
	for key, inner := range value.ForEach {
		newKey, raw := change(key.Str, inner)
		if value.IsObject() {
			raw = quoted(newKey) + ":" + raw
		}
		members = append(members, raw)
	}
	if value.IsArray() {
		return "[" + strings.Join(members, ",") + "]"
	}
	return "{" + strings.Join(members, ",") + "}"
}

func quoted(text string) string { return string(AppendString(nil, text)) }
