package vstate.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import org.springframework.data.redis.serializer.RedisSerializer;
import vstate.Refusal;
import vstate.Schema;

/** Keys as the caller gives them, and values through a serializer. */
record Layout<V>(RedisSerializer<V> json) implements Schema<V, Store.Entry<V>> {
  @Override
  public String keyPrefix() {
    return "";
  }

  @Override
  public String receiptKey(String key, String once) {
    return once;
  }

  @Override
  public String indexKey(V value) {
    return null;
  }

  @Override
  public List<String> expiry(boolean replacesTtl) {
    return replacesTtl ? List.of() : List.of("KEEPTTL");
  }

  @Override
  public String encode(V value) {
    return new String(json.serialize(value), UTF_8);
  }

  @Override
  public V decode(byte[] payload) {
    return json.deserialize(payload);
  }

  @Override
  public V stamped(V value, long version) {
    return value;
  }

  @Override
  public Store.Entry<V> entry(V value, long version) {
    return new Store.Entry<>(version, value);
  }

  @Override
  public RuntimeException refused(Refusal refusal) {
    return new Store.RefusedException(refusal);
  }
}
