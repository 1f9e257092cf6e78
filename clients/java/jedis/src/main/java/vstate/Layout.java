package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/** The keys of Seqera's library, and values that carry their own versions. */
record Layout<V extends Versioned<V>>(StateStore<V> store) implements Schema<V, V> {
  @Override
  public String keyPrefix() {
    return store.prefix() + ":";
  }

  @Override
  public String receiptKey(String key, String operationId) {
    return store.prefix() + "/once:" + key + ":" + operationId;
  }

  @Override
  public String indexKey(V value) {
    return value.requestId() == null ? null : indexKeyOf(value.requestId());
  }

  String indexKeyOf(String requestId) {
    Arguments.checkText(requestId);
    return store.prefix() + "/request-id:" + requestId;
  }

  @Override
  public List<String> expiry(boolean replacesTtl) {
    return new Clauses().ttl(store.ttl()).words();
  }

  @Override
  public String encode(V value) {
    return store.encoder().apply(value);
  }

  @Override
  public V decode(byte[] payload) {
    return store.decoder().apply(new String(payload, UTF_8));
  }

  @Override
  public V stamped(V value, long version) {
    return value.withVersion(version);
  }

  @Override
  public V entry(V value, long version) {
    return value.withVersion(version);
  }

  @Override
  public RuntimeException refused(Refusal refusal) {
    return new StateStore.RefusedException(refusal);
  }
}
