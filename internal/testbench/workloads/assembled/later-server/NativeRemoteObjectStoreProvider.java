package org.opensearch.plugins;

/** A type of a later server, which the plugin names and uses only if another plugin extends it. */
public interface NativeRemoteObjectStoreProvider {}
