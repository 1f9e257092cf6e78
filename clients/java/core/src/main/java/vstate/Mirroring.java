package vstate;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import vstate.Mirror.Event;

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

  // Each listing scans the database, so a mirror that is overtaken again and again pauses longer.
  private static final Retry WHEN_OVERTAKEN =
      new Retry(0, Duration.ZERO, Duration.ofMillis(10), Duration.ofSeconds(5));
  private static final int WARN_AT = 8;

  private final Engine<?, E> engine;
  private final String prefix;
  private final Contents<E> contents;
  private final Lifetime life;
  private final Consumer<List<Event<E>>> listener;
  private Wire.Line line;
  private String feed;
  private long feedAsked;
  private int failures;
  private int overtaken;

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
        if (life.caughtUp()) {
          life.setCaughtUp(false);
          tell(List.of());
        }
        if (!passes(error)) {
          throw error;
        }
        mayHaveMoved = !(error instanceof OutOfStepException);
        pause(first, error);
      }
    }
  }

  private void listAndFollow() {
    feed = askForFeed();
    Pages pages = new Pages(this::send, feed, contents.pace);
    catchUp(pages);
    Duration slice = line.limit(Duration.ofMillis(Command.SLICE_MILLIS), SILENCE);
    Draft draft = new Draft(prefix, contents::stored);
    for (long since = System.nanoTime(); ; ) {
      List<FeedRecord> page = pages.await(slice);
      // A busy stream is no proof of the rule, since other rules and LOG may share it.
      if (page.isEmpty() || System.nanoTime() - feedAsked > SECOND) {
        checkFeed();
        failures = 0;
      }
      apply(page, draft);
      if (System.nanoTime() - since > WHEN_OVERTAKEN.longestPause().toNanos()) {
        overtaken = 0;
      }
    }
  }

  private void catchUp(Pages pages) {
    Draft listed = Listing.of(this::send, prefix, pages, new Pace(contents.pace));
    if (!pages.hasBegun() && !listed.isEmpty()) {
      throw new OutOfStepException("the feed hasn't begun");
    }
    // A SCAN misses keys without a word if their slot has begun to move.
    checkFeed();
    List<Event<E>> differences = contents.replace(listed.take());
    life.setCaughtUp(true);
    tell(differences);
    life.setReady();
  }

  /** With no listener to tell, only what the page's whole transactions leave is decoded. */
  private void apply(List<FeedRecord> page, Draft draft) {
    FeedRecord lastEnd =
        page.stream().filter(FeedRecord::endsTransaction).reduce(null, (earlier, later) -> later);
    for (FeedRecord record : page) {
      if (!draft.apply(record)) {
        throw new OutOfStepException("a record's changes don't fit");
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

  private void checkFeed() {
    if (!askForFeed().equals(feed)) {
      throw new OutOfStepException("the rule has another stream");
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
    return error instanceof OutOfStepException
        || engine.wire().isLoss(error)
        || Command.hasCode(error, PASSING)
        || error.getCause() instanceof RuntimeException cause && passes(cause);
  }

  /** The store's bounds apply until the first catch-up, so that a wrong address fails. */
  private void pause(Retry.Attempts first, RuntimeException error) {
    try {
      if (life.isReady()) {
        TimeUnit.NANOSECONDS.sleep(nextPause(error));
      } else {
        first.backOff();
      }
    } catch (Retry.GaveUpException gaveUp) {
      throw engine.wire().isLoss(error) ? error : new Retry.GaveUpException(gaveUp, error);
    } catch (InterruptedException interrupt) {
      life.close();
    }
    life.check();
  }

  private long nextPause(RuntimeException error) {
    if (!(error instanceof OutOfStepException step && step.overtaken)) {
      failures = Math.min(failures + 1, Long.SIZE);
      return engine.retry().pauseNanos(failures - 1);
    }
    if (++overtaken == WARN_AT) {
      String message = "the mirror of '%s' can't keep up: %s".formatted(prefix, error.getMessage());
      System.getLogger("vstate").log(System.Logger.Level.WARNING, message);
    }
    return WHEN_OVERTAKEN.pauseNanos(overtaken - 1);
  }
}
