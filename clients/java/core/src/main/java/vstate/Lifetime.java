package vstate;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** A mirror's thread, whether it has caught up, and how it has ended. */
final class Lifetime {
  private final String prefix;
  private final CountDownLatch ready = new CountDownLatch(1);
  private final CountDownLatch ended = new CountDownLatch(1);
  // How many callers would be given a failure. The first is the one that starts the mirror.
  private final AtomicInteger waiting = new AtomicInteger(1);
  private volatile boolean caughtUp;
  private volatile Throwable failure;
  private Thread thread;
  private boolean inListener;

  private static final class ClosedException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    ClosedException(String prefix) {
      super("the mirror of '%s' is closed".formatted(prefix));
    }
  }

  Lifetime(String prefix) {
    this.prefix = prefix;
  }

  /** Returns once the work has caught up, and throws if it fails before. */
  void start(Runnable work) throws InterruptedException {
    Waiter.checkInterrupt();
    synchronized (this) {
      thread = new Thread(() -> failOnThrow(work), "vstate mirror " + prefix);
      thread.setDaemon(true);
      thread.start();
    }
    await(ready);
  }

  void awaitEnd() throws InterruptedException {
    synchronized (this) {
      if (Thread.currentThread() == thread) {
        throw new IllegalStateException("a listener can't await the end of its own mirror");
      }
    }
    waiting.incrementAndGet();
    await(ended);
  }

  boolean caughtUp() {
    return caughtUp && !hasEnded();
  }

  void setCaughtUp(boolean now) {
    caughtUp = now;
  }

  boolean isReady() {
    return ready.getCount() == 0;
  }

  void setReady() {
    ready.countDown();
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  /** Throws if the mirror has ended. */
  void check() {
    if (hasEnded()) {
      throwFailure();
      throw new ClosedException(prefix);
    }
  }

  /** Whatever the listener throws ends the mirror, even an error that would otherwise pass. */
  void callListener(Runnable call) {
    synchronized (this) {
      check();
      inListener = true;
    }
    try {
      call.run();
    } catch (Throwable thrown) {
      if (!end(thrown) && !(thrown instanceof ClosedException)) {
        // It was closed meanwhile, so no caller would hear of this.
        thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
      }
    }
    synchronized (this) {
      inListener = false;
      check();
    }
  }

  /** The listener isn't interrupted, which would close a file that it is writing. */
  synchronized void close() {
    if (end(null) && !inListener) {
      thread.interrupt();
    }
  }

  private void failOnThrow(Runnable work) {
    try {
      work.run();
    } catch (Throwable thrown) {
      end(thrown);
    }
    if (failure != null && waiting.get() == 0) {
      String message = "the mirror of '%s' has ended".formatted(prefix);
      System.getLogger("vstate").log(System.Logger.Level.ERROR, message, failure);
    }
  }

  /** Only the first end counts. */
  private synchronized boolean end(Throwable cause) {
    if (hasEnded()) {
      return false;
    }
    failure = cause;
    ended.countDown();
    ready.countDown();
    return true;
  }

  private void await(CountDownLatch event) throws InterruptedException {
    try {
      event.await();
      if (hasEnded()) {
        thread.join();
      }
    } catch (InterruptedException interrupt) {
      close();
      throw interrupt;
    } finally {
      waiting.decrementAndGet();
    }
    throwFailure();
  }

  private void throwFailure() {
    if (failure instanceof RuntimeException error) {
      throw error;
    } else if (failure instanceof Error error) {
      throw error;
    } else if (failure != null) {
      // Other languages on the JVM throw checked exceptions freely.
      throw new IllegalStateException("the mirror of '%s' has failed".formatted(prefix), failure);
    }
  }
}
