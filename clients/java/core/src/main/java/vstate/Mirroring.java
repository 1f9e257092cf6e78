package vstate;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import vstate.Mirror.Event;
import vstate.Pages.Position;

/**
 * The work of a mirror's thread. It lists and then follows on one connection, so it notices each
 * loss of that, and all that it reads in between is from the same server.
 */
final class Mirroring<E> implements Runnable {
  private static final String[] PASSING = {
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "MOVED",
    "OOM",
    "READONLY",
    "TRYAGAIN",
    "UNBLOCKED",
    "ERR max number of clients"
  };
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  // How long a silent server counts as followed. A listing has the client's own timeout.
  private static final Duration SILENCE = Duration.ofSeconds(5);

  private final Engine<?, E> engine;
  private final String prefix;
  private final Contents<E> contents;
  private final Lifetime life;
  private final Consumer<List<Event<E>>> listener;
  private Wire.Line line;
  private String feed;
  private long feedAsked;
  private int failures;

  /** The listener may be null. */
  Mirroring(
      Engine<?, E> engine,
      String prefix,
      Contents<E> contents,
      Lifetime life,
      Consumer<List<Event<E>>> listener) {
    this.engine = engine;
    this.prefix = prefix;
    this.contents = contents;
    this.life = life;
    this.listener = listener;
  }

  /** It ends only by throwing. */
  @Override
  public void run() {
    Retry.Attempts first = engine.retry().begin(prefix);
    boolean mayHaveMoved = false;
    while (true) {
      try (Wire.Line opened = engine.wire().lineTo(prefix, mayHaveMoved)) {
        line = opened;
        listAndFollow();
      } catch (RuntimeException error) {
        life.check();
        if (!passes(error)) {
          throw error;
        }
        mayHaveMoved = !(error instanceof GapException);
        if (life.caughtUp()) {
          life.setCaughtUp(false);
          tell(List.of());
        }
        pause(first, error);
      }
    }
  }

  private void listAndFollow() {
    feed = askForFeed();
    Pages pages = new Pages(this::send, feed, contents.pace);
    List<FeedRecord> page = catchUp(pages);
    Duration slice = line.limit(Duration.ofMillis(Command.SLICE_MILLIS), SILENCE);
    Draft draft = new Draft(prefix, contents::stored);
    while (true) {
      apply(page, draft, pages);
      page = pages.next(slice);
      // A busy stream is no proof of the rule, since other rules and LOG may share it.
      if (page.isEmpty() || System.nanoTime() - feedAsked > SECOND) {
        checkFeed(pages);
        failures = 0;
      }
    }
  }

  /** Lists, and replays the records from meanwhile. Gives those that it has read past them. */
  private List<FeedRecord> catchUp(Pages pages) {
    Position start = pages.position();
    Draft listed = Listing.of(this::send, prefix, contents.pace);
    if (start.isBeginning() && !listed.isEmpty()) {
      // The server is about to make the stream.
      throw pages.gap();
    }
    String end = start.isBeginning() ? start.id() : pages.end().id();
    List<FeedRecord> page = List.of();
    int used = 0;
    for (String id = start.id(); !id.equals(end); id = page.get(used++).id()) {
      if (used == page.size()) {
        page = pages.next(null);
        used = 0;
      }
      if (page.isEmpty() || page.get(used).isReset()) {
        throw pages.gap();
      }
      // Changes that don't apply are older than what was listed.
      listed.apply(page.get(used));
    }
    // A SCAN misses keys without a word if their slot has begun to move.
    checkFeed(pages);
    List<Event<E>> differences = contents.replace(listed.take());
    life.setCaughtUp(true);
    tell(differences);
    life.setReady();
    return page.subList(used, page.size());
  }

  /** With no listener to tell, only what the page's whole transactions leave is decoded. */
  private void apply(List<FeedRecord> page, Draft draft, Pages pages) {
    FeedRecord lastEnd =
        page.stream().filter(FeedRecord::endsTransaction).reduce(null, (earlier, later) -> later);
    for (FeedRecord record : page) {
      if (record.isReset() || !draft.apply(record)) {
        throw pages.gap();
      }
      if (listener == null ? record == lastEnd : record.endsTransaction()) {
        List<Event<E>> events = contents.change(draft.take());
        if (!events.isEmpty()) {
          tell(events);
        }
      }
    }
  }

  private void tell(List<Event<E>> events) {
    if (listener != null) {
      life.callListener(() -> listener.accept(events));
    }
  }

  private void checkFeed(Pages pages) {
    if (!askForFeed().equals(feed)) {
      throw pages.gap();
    }
  }

  private String askForFeed() {
    List<?> reply;
    try {
      reply = send("VSTATE.FEED", 0, List.of(prefix));
    } catch (RuntimeException error) {
      throw Command.hasCode(error, "ERR unknown command") ? notRecorded(error) : error;
    }
    if (Outcome.isNil(reply)) {
      throw notRecorded(null);
    }
    feedAsked = System.nanoTime();
    return Keys.name((byte[]) reply.get(0));
  }

  private IllegalStateException notRecorded(RuntimeException cause) {
    return new IllegalStateException(
        "the server doesn't record the prefix '%s': it needs a rule in vstate.feeds"
            .formatted(prefix),
        cause);
  }

  private List<?> send(String command, int keyAt, List<String> args) {
    life.check();
    return line.send(command, args.stream().map(Keys::bytes).toList());
  }

  /** A client wraps what the server has answered while it connects. */
  private boolean passes(RuntimeException error) {
    return error instanceof GapException
        || engine.wire().isLoss(error)
        || Command.hasCode(error, PASSING)
        || error.getCause() instanceof RuntimeException cause && passes(cause);
  }

  /** The store's bounds apply until the first catch-up, so that a wrong address fails. */
  private void pause(Retry.Attempts first, RuntimeException error) {
    try {
      if (life.isReady()) {
        TimeUnit.NANOSECONDS.sleep(engine.retry().pauseNanos(failures));
        failures = Math.min(failures + 1, Long.SIZE);
      } else {
        first.backOff();
      }
    } catch (Retry.GaveUpException gaveUp) {
      gaveUp.initCause(error);
      throw engine.wire().isLoss(error) ? error : gaveUp;
    } catch (InterruptedException interrupt) {
      life.close();
    }
    life.check();
  }
}
