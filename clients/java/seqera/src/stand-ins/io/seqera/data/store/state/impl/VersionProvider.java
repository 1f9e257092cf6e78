package io.seqera.data.store.state.impl;

import java.time.Duration;

/** Stands in for the library's interface, so that VstateProvider compiles here. No jar has it. */
public interface VersionProvider<K, V> {
  /** Swaps. */
  boolean replaceIf(K key, long expected, V value, Duration ttl);
}
