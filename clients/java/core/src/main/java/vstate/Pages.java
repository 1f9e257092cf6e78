package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Reads a mirror's feed, from its end. That is trimmed from its oldest end, so nothing is missed
 * while the last record that was read is still there.
 */
final class Pages {
  private final Sender sender;
  private final String feed;
  private final Pace pace;
  private Position at;

  /** A place in a feed, with the mark of the record there, or null if there is none. */
  record Position(String id, List<String> mark) {
    /** Whether the feed has never had a record, or doesn't exist. */
    boolean isBeginning() {
      return id.equals(Follower.BEGINNING);
    }
  }

  Pages(Sender sender, String feed, Pace pace) {
    this.pace = pace;
    this.sender = sender;
    this.feed = feed;
    at = end();
  }

  Position position() {
    return at;
  }

  Position end() {
    Map<String, Object> info =
        Follower.info(() -> sender.send("XINFO", 1, List.of("STREAM", feed)));
    boolean empty = (Long) info.get("length") == 0;
    List<String> mark = empty ? null : FeedRecord.of(info.get("last-entry")).mark();
    return new Position(Outcome.text(info.get("last-generated-id")), mark);
  }

  /**
   * The next records, which may be none.
   *
   * @param block is how long to wait for the first, or null
   */
  List<FeedRecord> next(Duration block) {
    List<String> args = new ArrayList<>(List.of("COUNT", "" + pace.count()));
    if (block != null) {
      args.addAll(List.of("BLOCK", "" + block.toMillis()));
    }
    args.addAll(List.of("STREAMS", feed, at.id()));
    List<FeedRecord> page = records(sender.send("XREAD", args.size() - 2, args));
    // XREAD doesn't tell of a gap. If there is none now, there was none when it answered.
    if (!isIntact(page.isEmpty())) {
      throw gap();
    }
    pace.saw(page.size(), page.stream().mapToLong(FeedRecord::size).max().orElse(0));
    if (!page.isEmpty()) {
      FeedRecord last = page.get(page.size() - 1);
      at = new Position(last.id(), last.mark());
    }
    return page;
  }

  GapException gap() {
    return new GapException(feed, at.id());
  }

  private boolean isIntact(boolean idle) {
    List<?> found = sender.send("XRANGE", 0, List.of(feed, at.id(), at.id()));
    return found.isEmpty()
        ? idle && end().id().equals(at.id())
        : FeedRecord.of(found.get(0)).mark().equals(at.mark());
  }

  /** XREAD gives a list of one pair, or in RESP3 a map. */
  private static List<FeedRecord> records(List<?> reply) {
    if (Outcome.isNil(reply)) {
      return List.of();
    }
    var streams = Follower.named(reply.get(0) instanceof List<?> pair ? pair : reply);
    return ((List<?>) streams.values().iterator().next()).stream().map(FeedRecord::of).toList();
  }
}
