package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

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
  private record Position(String id, List<String> mark) {}

  Pages(Sender sender, String feed, Pace pace) {
    this.pace = pace;
    this.sender = sender;
    this.feed = feed;
    at = end();
  }

  /** False if the feed had never had a record, or didn't exist. */
  boolean hasBegun() {
    return !at.id().equals(Follower.BEGINNING);
  }

  /** Waits up to this long for a record, and may give none. */
  List<FeedRecord> await(Duration slice) {
    String millis = "" + slice.toMillis();
    var args = List.of("COUNT", "" + pace.count(), "BLOCK", millis, "STREAMS", feed, at.id());
    return pass(records(sender.send("XREAD", args.size() - 2, args)));
  }

  /** Gives each record up to the end, as that is now. */
  void readToEnd(Consumer<FeedRecord> each) {
    for (String end = end().id(); !at.id().equals(end); ) {
      var args = List.of(feed, "(" + at.id(), end, "COUNT", "" + pace.count());
      List<?> page = sender.send("XRANGE", 0, args);
      if (page.isEmpty()) {
        throw overtaken();
      }
      pass(page).forEach(each);
    }
  }

  private Position end() {
    Map<String, Object> info =
        Follower.info(() -> sender.send("XINFO", 1, List.of("STREAM", feed)));
    boolean empty = (Long) info.get("length") == 0;
    List<String> mark = empty ? null : FeedRecord.of(info.get("last-entry")).mark();
    return new Position(Outcome.text(info.get("last-generated-id")), mark);
  }

  /** A read doesn't tell of a gap. If there is none now, there was none when it was answered. */
  private List<FeedRecord> pass(List<?> records) {
    List<FeedRecord> page = records.stream().map(FeedRecord::of).toList();
    if (!isIntact(page.isEmpty())) {
      throw overtaken();
    }
    pace.saw(page.size(), page.stream().mapToLong(FeedRecord::size).max().orElse(0));
    if (!page.isEmpty()) {
      FeedRecord last = page.get(page.size() - 1);
      at = new Position(last.id(), last.mark());
    }
    return page;
  }

  private OutOfStepException overtaken() {
    String why =
        "the stream '%s' has lost records before the mirror read them: if that goes on, give it a"
            + " larger size in its rule in vstate.feeds";
    return new OutOfStepException(why.formatted(feed), true);
  }

  private boolean isIntact(boolean idle) {
    List<?> found = sender.send("XRANGE", 0, List.of(feed, at.id(), at.id()));
    return found.isEmpty()
        ? idle && end().id().equals(at.id())
        : FeedRecord.of(found.get(0)).mark().equals(at.mark());
  }

  /** XREAD gives a list of one pair, or in RESP3 a map. */
  private static List<?> records(List<?> reply) {
    if (Outcome.isNil(reply)) {
      return List.of();
    }
    var streams = Follower.named(reply.get(0) instanceof List<?> pair ? pair : reply);
    return (List<?>) streams.values().iterator().next();
  }
}
