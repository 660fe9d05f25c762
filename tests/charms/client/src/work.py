"""What an application does with its index, through opensearch-py. Each function raises if a step goes wrong."""

import ssl

from opensearchpy import AuthorizationException, OpenSearch, helpers

COUNT = 250


def connect(endpoints: str, user: str, password: str, authorities: str) -> OpenSearch:
    hosts = [f"https://{endpoint}" for endpoint in endpoints.split(",")]
    context = ssl.create_default_context(cadata=authorities)
    return OpenSearch(hosts, http_auth=(user, password), ssl_context=context, timeout=60, max_retries=0)


def own(client: OpenSearch, index: str) -> None:
    """Create the index anew as one of vectors, fill it, and read it in every way."""
    client.indices.delete(index=index)
    vector = {"type": "knn_vector", "dimension": 2, "method": {"name": "hnsw", "engine": "lucene"}}
    analyzer = {"plain": {"tokenizer": "whitespace", "filter": ["uppercase"]}}
    client.indices.create(
        index=index,
        body={
            "settings": {"index.knn": True, "number_of_replicas": 0, "analysis": {"analyzer": analyzer}},
            "mappings": {"properties": {"at": vector, "n": {"type": "integer"}}},
            "aliases": {f"{index}-all": {}},
        },
    )
    documents = ({"_index": f"{index}-all", "_id": n, "n": n, "at": [n, 1], "new": "field"} for n in range(COUNT))
    assert helpers.bulk(client, documents, chunk_size=100) == (COUNT, [])
    client.indices.refresh(index=index)
    assert sorted(hit["_source"]["n"] for hit in helpers.scan(client, index=index, size=100)) == list(range(COUNT))
    nearest = client.search(index=index, body={"query": {"knn": {"at": {"vector": [7.1, 1], "k": 1}}}})
    assert nearest["hits"]["hits"][0]["_id"] == "7"
    assert client.indices.analyze(index=index, body={"analyzer": "plain", "text": "a"})["tokens"][0]["token"] == "A"

    client.indices.put_alias(index=index, name=f"{index}-few", body={"filter": {"range": {"n": {"lt": 3}}}})
    assert client.count(index=f"{index}-few")["count"] == 3
    assert client.indices.exists_alias(index=index, name=f"{index}-few")
    client.indices.update_aliases(body={"actions": [{"remove": {"index": index, "alias": f"{index}-few"}}]})
    assert list(client.indices.get_alias(index=index)[index]["aliases"]) == [f"{index}-all"]

    pit = client.create_pit(index=index, params={"keep_alive": "1m"})["pit_id"]
    assert client.delete_by_query(index=index, body={"query": {"range": {"n": {"gte": 1}}}}, refresh=True)["deleted"]
    assert client.search(body={"pit": {"id": pit}, "size": 0})["hits"]["total"]["value"] == COUNT
    assert client.delete_pit(body={"pit_id": [pit]})["pits"][0]["successful"]

    client.indices.close(index=index)
    client.indices.put_settings(index=index, body={"analysis": {"analyzer": {"second": {"tokenizer": "keyword"}}}})
    client.indices.open(index=index, wait_for_active_shards=1)
    client.indices.flush(index=index)
    assert client.count(index=index)["count"] == 1


def keep_out(client: OpenSearch, index: str, other: str) -> None:
    """Check that the rights on the index give none on another."""
    lookup = {"query": {"terms": {"n": {"index": other, "id": "1", "path": "n"}}}}
    calls = {
        "search": lambda: client.search(index=other),
        "search all": lambda: client.search(),
        "scan": lambda: list(helpers.scan(client, index=other)),
        "look up terms": lambda: client.search(index=index, body=lookup),
        "point in time": lambda: client.create_pit(index=other, params={"keep_alive": "1m"}),
        "analyze": lambda: client.indices.analyze(index=other, body={"text": "a"}),
        "alias": lambda: client.indices.put_alias(index=other, name=f"{index}-all"),
        "remove by alias": lambda: client.indices.update_aliases(
            body={"actions": [{"remove_index": {"index": other}}]}
        ),
        "settings": lambda: client.indices.put_settings(index=other, body={"refresh_interval": "5s"}),
        "close": lambda: client.indices.close(index=other),
        "delete": lambda: client.indices.delete(index=other),
        "create": lambda: client.indices.create(index=f"{index}-2"),
        "create a stream": lambda: client.indices.create_data_stream(name=f"{index}-2"),
        "delete streams": lambda: client.indices.delete_data_stream(name="*"),
        "create by writing": lambda: client.index(index=f"{index}-2", body={}),
        "roll over": lambda: client.indices.rollover(alias=f"{index}-all", new_index=f"{index}-2"),
        "clone": lambda: client.indices.clone(index=index, target=f"{index}-2"),
    }
    allowed = []
    for name, call in calls.items():
        try:
            call()
        except AuthorizationException:
            continue
        allowed.append(name)
    assert not allowed, allowed


def stream(client: OpenSearch, index: str) -> None:
    """Fill a data stream, and read it back."""
    assert client.indices.get_data_stream(name=index)["data_streams"][0]["name"] == index
    events = ({"_op_type": "create", "_index": index, "@timestamp": n, "n": n} for n in range(COUNT))
    assert helpers.bulk(client, events, chunk_size=100, refresh=True) == (COUNT, [])
    assert len(list(helpers.scan(client, index=index, size=100))) == COUNT
    pit = client.create_pit(index=index, params={"keep_alive": "1m"})["pit_id"]
    assert client.search(body={"pit": {"id": pit}, "size": 0})["hits"]["total"]["value"] == COUNT
    assert client.delete_pit(body={"pit_id": [pit]})["pits"][0]["successful"]
