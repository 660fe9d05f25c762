package object

const (
	ingestPipelines = "ingest_pipelines"
	searchPipelines = "search_pipelines"
)

func init() {
	register(Kind{
		Name: ingestPipelines, Rank: 20, Path: "/_ingest/pipeline",
		UsedBy: append(inIndexSettings("index.default_pipeline", "index.final_pipeline"), Use{ingestPipelines, []string{"pipeline.name"}}),
	})
	register(Kind{Name: searchPipelines, Rank: 30, Path: "/_search/pipeline", UsedBy: inIndexSettings("index.search.default_pipeline")})
}
