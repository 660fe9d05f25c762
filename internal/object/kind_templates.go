package object

// ComponentTemplates is the kind that an index template is composed of.
const ComponentTemplates = "component_templates"

const indexTemplates = "index_templates"

// OpenSearch itself refuses to delete a template that an index template or a data stream uses.
func init() {
	register(Kind{
		Name: ComponentTemplates, Rank: 40, ReadsFiles: true,
		Path: "/_component_template", List: listOf("/_component_template", ComponentTemplates, "name"),
	})
	register(Kind{
		Name: indexTemplates, Rank: 50, ReadsFiles: true,
		Path: "/_index_template", List: listOf("/_index_template", indexTemplates, "name"),
	})
}

// inIndexSettings returns the uses of an object that index settings name, by the endings of their keys.
func inIndexSettings(keys ...string) []Use {
	return []Use{{Indices, keys}, {indexTemplates, keys}, {ComponentTemplates, keys}, {legacyTemplates, keys}}
}
