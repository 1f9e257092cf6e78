package vstate;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * Reads a feed, page by page. That is trimmed from its oldest end, so nothing is missed while the
 * last record that was read is still there. Without such a record, the number of lost ones must
 * stay as it is.
 */
final class Follower {
  private static final String OLDEST = "0";
  private static final String BEGINNING = "0-0";
  private static final long UNKNOWN = -1;

  private final String feed;
  private final Pace pace = new Pace();
  private Sender sender;
  private Position at;

  /**
   * A place in a feed.
   *
   * @param mark is that of the record with this id, or null if it isn't known
   * @param lost is how many records the feed had lost, which counts only if there is no mark
   */
  record Position(String id, List<String> mark, long lost) {
    /** Whether the feed has never had a record, or doesn't exist. */
    boolean isBeginning() {
      return id.equals(BEGINNING);
    }
  }

  /** It starts after an id or a time, at the oldest record for "0", or at the end for "$". */
  Follower(Sender sender, String feed, String from) {
    this.sender = sender;
    this.feed = feed;
    at = start(from);
  }

  /** Reads on through another sender. */
  Follower on(Sender other) {
    sender = other;
    return this;
  }

  /** It ends only by throwing. */
  Void follow(BiConsumer<String, Map<String, String>> handler) throws InterruptedException {
    // The first read doesn't block, so a gap at the start is found at once.
    for (boolean block = false; ; block = true) {
      Waiter.checkInterrupt();
      for (FeedRecord record : next(block)) {
        Waiter.checkInterrupt();
        handler.accept(record.id(), record.texts());
      }
    }
  }

  Position position() {
    return at;
  }

  Position end() {
    Map<String, Object> info;
    try {
      info = named(sender.send("XINFO", 1, List.of("STREAM", feed)));
    } catch (RuntimeException error) {
      if (!String.valueOf(error.getMessage()).contains("no such key")) {
        throw error;
      }
      return new Position(BEGINNING, null, 0);
    }
    String id = Outcome.text(info.get("last-generated-id"));
    long length = (Long) info.get("length");
    FeedRecord last = length == 0 ? null : FeedRecord.of(info.get("last-entry"));
    List<String> mark = last != null && last.id().equals(id) ? last.mark() : null;
    return new Position(id, mark, (Long) info.get("entries-added") - length);
  }

  /**
   * The next records, which may be none.
   *
   * @param block waits up to a second for the first
   * @throws GapException if records are gone
   */
  List<FeedRecord> next(boolean block) {
    List<String> args = new ArrayList<>(List.of("COUNT", "" + pace.count()));
    if (block) {
      args.addAll(List.of("BLOCK", "" + Command.SLICE_MILLIS));
    }
    args.addAll(List.of("STREAMS", feed, at.id()));
    List<FeedRecord> page = records(sender.send("XREAD", args.size() - 2, args));
    // XREAD doesn't tell of a gap. If there is none now, there was none when it answered.
    checkForGap();
    if (!page.isEmpty()) {
      pace.saw(page.size(), page.stream().mapToLong(FeedRecord::size).sum());
      at = after(page.get(page.size() - 1));
    }
    return page;
  }

  GapException gap() {
    return new GapException(feed, at.id());
  }

  private void checkForGap() {
    List<?> found = sender.send("XRANGE", 0, List.of(feed, at.id(), at.id(), "COUNT", "1"));
    FeedRecord anchor = found.isEmpty() ? null : FeedRecord.of(found.get(0));
    if (anchor != null && anchor.id().equals(at.id())) {
      if (at.mark() != null && !at.mark().equals(anchor.mark())) {
        throw gap();
      }
      at = after(anchor);
      return;
    }
    Position now = end();
    if (now.id().equals(at.id()) || at.lost() == UNKNOWN && at.id().equals(OLDEST)) {
      at = new Position(at.id(), null, now.lost());
    } else if (at.mark() != null || now.lost() != at.lost()) {
      throw gap();
    }
  }

  private Position start(String from) {
    if (from.matches("[1-9]\\d*")) {
      // A time names no record, so this starts from the last one before it.
      List<?> earlier = sender.send("XREVRANGE", 0, List.of(feed, from + "-0", "-", "COUNT", "1"));
      return earlier.isEmpty() ? start(BEGINNING) : after(FeedRecord.of(earlier.get(0)));
    }
    long lost = from.equals(BEGINNING) ? 0 : UNKNOWN;
    return from.equals("$") ? end() : new Position(from, null, lost);
  }

  private static Position after(FeedRecord record) {
    return new Position(record.id(), record.mark(), UNKNOWN);
  }

  /** XREAD gives a list of one pair, or in RESP3 a map. */
  private static List<FeedRecord> records(List<?> reply) {
    if (Outcome.isNil(reply)) {
      return List.of();
    }
    Map<String, Object> streams = named(reply.get(0) instanceof List<?> pair ? pair : reply);
    return ((List<?>) streams.values().iterator().next()).stream().map(FeedRecord::of).toList();
  }

  /** A map comes as its names and values in turn, or from Jedis in RESP3 as pairs. */
  private static Map<String, Object> named(List<?> map) {
    Map<String, Object> all = new HashMap<>();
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
