package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import vstate.Json.Leaf;

/** The caller's codec, held to this: a value is exact, or the call fails and names the member. */
record Codec<V, E>(Schema<V, E> schema) {
  /**
   * What an update starts from.
   *
   * @param base is what the codec makes of the stored payload with no change
   * @param altered is the numbers that the codec has rounded in that
   */
  record Start<V>(V value, String stored, String base, List<Leaf> altered) {
    boolean needsBase() {
      return !base.equals(stored) && Json.OBJECT.matcher(stored).lookingAt();
    }
  }

  String encode(String key, V value) {
    String json = named("encode for", key, () -> schema.encode(value));
    Exact.firstNotFinite(json)
        .ifPresent(
            leaf -> fail("encode for", key, leaf, "is " + leaf.text() + ", which JSON lacks"));
    return Json.escapeLoneSurrogates(json);
  }

  /** Empty if there is no key. */
  Optional<E> entry(String key, Outcome found) {
    checkFrame(key, found);
    if (found.version() == null) {
      return Optional.empty();
    }
    byte[] json = found.json();
    V value = decode(key, json);
    if (Shape.of(value).mayAlter(json)) {
      String recoded = named("decode", key, () -> schema.encode(value));
      Exact.altered(new String(json, UTF_8), recoded).forEach(leaf -> rounded(key, leaf));
    }
    return Optional.of(schema.entry(value, found.version()));
  }

  /** As {@link #entry}, for the result of a write, which mustn't fail for what the write kept. */
  E entryAsFits(String key, Outcome found) {
    return schema.entry(decode(key, found.json()), found.version());
  }

  /** It encodes now, since the change may alter the value in place. */
  Start<V> start(String key, Outcome found) {
    byte[] json = found.json();
    V value = decode(key, json);
    String stored = new String(json, UTF_8);
    String base = named("encode for", key, () -> schema.encode(value));
    List<Leaf> altered = List.of();
    if (!base.equals(stored)) {
      base = Json.escapeLoneSurrogates(base);
      altered = Shape.of(value).mayAlter(json) ? Exact.altered(stored, base) : altered;
    }
    return new Start<>(schema.stamped(value, found.version()), stored, base, altered);
  }

  /** The server keeps a rounded number's stored digits, but only if the change leaves it alone. */
  void checkChange(String key, Start<V> start, String payload) {
    Exact.firstTouched(start.altered(), start.base(), payload).ifPresent(at -> rounded(key, at));
  }

  void checkFrame(String key, Outcome found) {
    if (found.malformed()) {
      throw schema.refused(new Refusal(key, "MALFORMED", found.version()));
    }
  }

  private V decode(String key, byte[] json) {
    Exact.firstNotUtf8(json).ifPresent(leaf -> fail("decode", key, leaf, "isn't valid UTF-8"));
    return named("decode", key, () -> schema.decode(json));
  }

  private void rounded(String key, Leaf leaf) {
    fail("decode", key, leaf, "would be rounded: use long, BigInteger or BigDecimal there");
  }

  private void fail(String job, String key, Leaf leaf, String why) {
    throw new IllegalArgumentException(cannot(job, key) + " exactly: " + leaf.at() + " " + why);
  }

  private <R> R named(String job, String key, Supplier<R> work) {
    try {
      R result = work.get();
      Arguments.require(result != null, "the codec gave null");
      return result;
    } catch (RuntimeException error) {
      // Callers catch their codec's own exceptions, so this isn't wrapped.
      error.addSuppressed(new IllegalStateException(cannot(job, key)));
      throw error;
    }
  }

  private String cannot(String job, String key) {
    return "can't %s '%s%s'".formatted(job, schema.keyPrefix(), key);
  }
}
