package org.opensearch.repositories;

/** A type of a later server. A repository holds EMPTY unless another plugin extends its own. */
public class NativeStoreRepository {
    public static final NativeStoreRepository EMPTY = new NativeStoreRepository();

    public void close() {}
}
