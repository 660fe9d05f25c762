package plugins

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
)

func init() {
	formats.add("manifest format", "1", readV1)
}

// v1 reads format 1, which docs/reference/manifest.md describes.
type v1 struct {
	*manifest
	folder     Folder
	indexTerms *[]string
}

func readV1(m *manifest, folder Folder, root *setting.Node) error {
	return v1{m, folder, new([]string)}.read(root, registry[reader]{})
}

// read takes the fields that a later format adds, and reads those once the options are known.
func (v v1) read(root *setting.Node, second registry[reader]) error {
	m := v.manifest
	first := registry[reader]{
		"format":        later,
		"name":          intoText(&m.info.Name, checkName),
		"description":   intoText(&m.info.Description),
		"versions":      intoText(&m.info.Versions, checkVersions),
		"dependencies":  v.readDependencies,
		"needs":         intoText(&m.info.Needs, checkNeeds),
		"on_by_default": intoBool(&m.info.OnByDefault),
		"index_terms":   v.readIndexTerms,
		"options":       eachField(v.readOption),
	}
	// These refer to the fields above, wherever those stand in the file.
	second["settings"], second["keystore"], second["archives"] = eachField(v.readSetting), eachField(v.readKeystore), v.readArchives
	for name := range second {
		first[name] = later
	}
	if err := readFields(root, first); err != nil {
		return err
	}
	if m.info.Name == "" {
		name, _ := fieldOf(root, "name")
		return name.Errorf("give the plugin a name")
	}
	return eachField(func(field setting.Field) error {
		if read, ok := second[field.Key]; ok && field.Value.Kind != setting.Null {
			return read(field.Value)
		}
		return nil
	})(root)
}

// checkNeeds keeps the name fit to be that of the plugin's folder.
func checkNeeds(name string) error {
	if checkSecureKey(name) != nil || name[0] == '.' || name[0] == '-' {
		return errors.New("must be the name in an OpenSearch plugin's descriptor, such as opensearch-knn")
	}
	return nil
}

func (v v1) readDependencies(node *setting.Node) error {
	names, err := node.Value()
	if err != nil {
		return err
	}
	v.info.Dependencies = names.Items()
	for _, name := range v.info.Dependencies {
		if err := checkName(name); err != nil {
			return err
		}
	}
	return nil
}

func (v v1) readIndexTerms(node *setting.Node) error {
	terms, err := node.Value()
	if err != nil {
		return err
	}
	*v.indexTerms = terms.Items()
	for _, term := range *v.indexTerms {
		if checkSecureKey(strings.ReplaceAll(term, "*", "")) != nil {
			return errors.New("list names like [icu_*, index.knn], made of letters, digits, _, -, dots and *")
		}
	}
	return nil
}

func (v v1) readOption(field setting.Field) error {
	o := Option{Name: field.Key, Constraints: map[string]Value{}}
	err := readFields(field.Value, registry[reader]{
		"type":        intoText((*string)(&o.Type)),
		"description": intoText(&o.Description),
		"default":     intoValue(&o.Default),
		"required":    intoBool(&o.Required),
		"versions":    intoText(&o.Versions),
		"constraints": eachField(func(constraint setting.Field) error {
			argument, err := constraint.Value.Value()
			if argument == nil {
				return cmp.Or(err, errors.New("give the constraint an argument"))
			}
			o.Constraints[constraint.Key] = *argument
			_, err = compileConstraint(constraint.Key, *argument)
			return err
		}),
	})
	if err != nil {
		return err
	}
	v.info.Options = append(v.info.Options, o)
	return o.check()
}

func (v v1) readSetting(field setting.Field) error {
	if err := setting.CheckKey(field.Key); err != nil {
		return err
	}
	r := rule{Declaration: Declaration{Key: field.Key}}
	return v.readRule(&r, field.Value, Dynamic, Static, registry[reader]{
		"default":  intoValue(&r.Default),
		"when_off": intoValue(&r.whenOff),
	})
}

func (v v1) readKeystore(field setting.Field) error {
	if err := checkSecureKey(field.Key); err != nil {
		return err
	}
	r := rule{Declaration: Declaration{Key: field.Key}}
	return v.readRule(&r, field.Value, SecureReloadable, SecureStatic, registry[reader]{})
}

// readRule reads the fields that settings and keystore entries share, beside
// those of readers.
func (v v1) readRule(r *rule, node *setting.Node, live, static KeyKind, readers registry[reader]) error {
	if slices.ContainsFunc(v.info.Keys, func(d Declaration) bool { return d.Key == r.Key }) {
		return errors.New("a key is a setting or a keystore entry: remove one of them")
	}
	r.render = func(Input) (*Value, error) { return nil, nil } //nolint:nilnil // Nil deletes the key.
	readers["versions"] = intoText(&r.Versions, checkVersions)
	readers["live"] = func(node *setting.Node) error {
		var isLive bool
		err := intoBool(&isLive)(node)
		if r.Kind = static; isLive {
			r.Kind = live
		}
		return err
	}
	readers["value"] = func(node *setting.Node) error {
		value, err := node.Value()
		if err != nil {
			return err
		}
		if live.secure() && !value.IsList() {
			value = Text(node.Text)
		}
		r.render, err = templateV1{options: v.info.Options, secure: live.secure()}.compile(*value)
		return err
	}
	if err := readFields(node, readers); err != nil {
		return err
	}
	if r.Kind == "" {
		return errors.New(`add "live: true", or "live: false" if a change needs a restart`)
	}
	v.rules = append(v.rules, *r)
	v.info.Keys = append(v.info.Keys, r.Declaration)
	return nil
}

func (v v1) readArchives(node *setting.Node) error {
	if node.Kind != setting.Sequence {
		return errors.New("must be a list of maps with file and sha256")
	}
	if v.info.Needs == "" {
		return errors.New(`add "needs", with the name of the OpenSearch plugin in the zip`)
	}
	for _, item := range node.Items {
		a := &Archive{folder: v.folder, name: v.info.Needs, indexTerms: *v.indexTerms}
		err := readFields(item, registry[reader]{
			"file":     intoText(&a.file, checkFileName),
			"sha256":   intoText(&a.digest, checkDigest),
			"versions": intoText(&a.versions, checkVersions),
		})
		if err != nil {
			return err
		}
		if a.file == "" || a.digest == "" {
			return &setting.Error{Line: item.Line, Problem: "an archive needs file and sha256"}
		}
		a.digest = strings.ToLower(a.digest)
		v.archives = append(v.archives, a)
	}
	return nil
}

func checkFileName(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, `/\`) {
		return errors.New("must be the name of a file beside the manifest, with no folder")
	}
	return nil
}

func checkDigest(digest string) error {
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != sha256.Size {
		return errors.New("must be the 64 hexadecimal digits that sha256sum prints")
	}
	return nil
}
