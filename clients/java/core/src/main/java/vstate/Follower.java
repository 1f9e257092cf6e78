package vstate;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * Follows a feed. That is trimmed from its oldest end, so nothing is missed while the last record
 * that was read is still there. Without such a record, the number of lost ones must stay as it is.
 */
record Follower(Sender sender, Retry retry, String feed) {
  private static final String OLDEST = "0";
  static final String BEGINNING = "0-0";
  private static final String PAGE = "100";
  private static final long UNKNOWN = -1;

  /** The id that the feed gave last, and how many records it has lost. */
  record Extent(String last, long lost) {}

  Extent extent() {
    Map<String, Object> info = info(() -> call("XINFO", 1, "STREAM", feed));
    long lost = (Long) info.get("entries-added") - (Long) info.get("length");
    return new Extent(Outcome.text(info.get("last-generated-id")), lost);
  }

  /** The reply to XINFO STREAM. A stream that doesn't exist is one that has never had a record. */
  static Map<String, Object> info(Supplier<List<?>> ask) {
    try {
      return named(ask.get());
    } catch (RuntimeException error) {
      if (!String.valueOf(error.getMessage()).contains("no such key")) {
        throw error;
      }
      return Map.of("last-generated-id", Keys.bytes(BEGINNING), "entries-added", 0L, "length", 0L);
    }
  }

  /** It ends only by throwing. */
  Void follow(Extent start, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    String after = start.last();
    long lost = start.lost();
    while (true) {
      Waiter.checkInterrupt();
      List<?> records = call("XRANGE", 0, feed, after, "+", "COUNT", PAGE);
      if (!records.isEmpty() && id(records.get(0)).equals(after)) {
        records = records.subList(1, records.size());
        lost = UNKNOWN;
      } else {
        Extent now = extent();
        if (now.last().equals(after) || lost == UNKNOWN && after.equals(OLDEST)) {
          lost = now.lost();
        }
        if (now.lost() != lost) {
          throw new GapException(feed, after);
        }
      }
      if (records.isEmpty()) {
        // XREAD only waits: it doesn't tell of a gap.
        call("XREAD", 5, "COUNT", "1", "BLOCK", "" + Command.SLICE_MILLIS, "STREAMS", feed, after);
      }
      for (Object record : records) {
        after = id(record);
        lost = UNKNOWN;
        Map<String, String> fields = new LinkedHashMap<>();
        named((List<?>) ((List<?>) record).get(1))
            .forEach((name, value) -> fields.put(name, Outcome.text(value)));
        handler.accept(after, fields);
      }
    }
  }

  Extent start(String from) {
    if (from.matches("[1-9]\\d*")) {
      // A time names no record, so this starts from the last one before it.
      List<?> earlier = call("XREVRANGE", 0, feed, from + "-0", "-", "COUNT", "1");
      return start(earlier.isEmpty() ? BEGINNING : id(earlier.get(0)));
    }
    return from.equals("$") ? extent() : new Extent(from, from.equals(BEGINNING) ? 0 : UNKNOWN);
  }

  private List<?> call(String name, int keyAt, String... args) {
    Command command = new Command(name, keyAt, List.of(args));
    return retry.begin(feed).send(() -> command.on(sender));
  }

  private static String id(Object record) {
    return Outcome.text(((List<?>) record).get(0));
  }

  /** A map comes as its names and values in turn, or from Jedis in RESP3 as pairs. */
  static Map<String, Object> named(List<?> map) {
    Map<String, Object> all = new LinkedHashMap<>();
    for (Iterator<?> items = map.iterator(); items.hasNext(); ) {
      Object item = items.next();
      if (item instanceof Map.Entry<?, ?> pair) {
        all.put(Outcome.text(pair.getKey()), pair.getValue());
      } else {
        all.put(Outcome.text(item), items.next());
      }
    }
    return all;
  }
}
