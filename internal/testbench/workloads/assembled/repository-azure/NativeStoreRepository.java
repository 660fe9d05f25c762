package org.opensearch.repositories;

/** A type of a later server, which the plugin names and uses only in a repository. */
public class NativeStoreRepository {}
