package standin;

import java.util.List;
import java.util.Map;
import org.opensearch.common.settings.Setting;
import org.opensearch.ingest.AbstractProcessor;
import org.opensearch.ingest.IngestDocument;
import org.opensearch.ingest.Processor;
import org.opensearch.plugins.IngestPlugin;
import org.opensearch.plugins.Plugin;

/**
 * Stands for neural-search where a node can tell: it does not load without k-NN,
 * and an index or a pipeline can depend on it. It computes nothing.
 */
public class NeuralSearch extends Plugin implements IngestPlugin {
    public NeuralSearch() throws ClassNotFoundException {
        Class.forName("org.opensearch.knn.plugin.KNNPlugin");
    }

    @Override
    public List<Setting<?>> getSettings() {
        return List.of(Setting.boolSetting("index.sparse", false, Setting.Property.IndexScope, Setting.Property.Final));
    }

    @Override
    public Map<String, Processor.Factory> getProcessors(Processor.Parameters parameters) {
        String type = "text_chunking";
        return Map.of(type, (factories, tag, description, config) -> {
            config.clear();
            return new AbstractProcessor(tag, description) {
                @Override
                public IngestDocument execute(IngestDocument document) {
                    return document;
                }

                @Override
                public String getType() {
                    return type;
                }
            };
        });
    }
}
