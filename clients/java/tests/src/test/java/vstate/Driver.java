package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import io.lettuce.core.RedisCommandInterruptedException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.logging.LogManager;

/** Lets the cases in tests/clients call both stores. driver.rs there describes the protocol. */
final class Driver {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();
  static final int DATABASE = Integer.parseInt(System.getenv("VSTATE_DB"));

  private final Iterator<String> in;
  private final PrintWriter out;
  Request request;

  private Driver(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    in =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))
            .lines()
            .iterator();
    out = new PrintWriter(socket.getOutputStream(), true, UTF_8);
  }

  JsonObject change(JsonObject value) {
    send("change", value);
    JsonObject answer = receive();
    if (answer.has("last")) {
      listenForCancel();
    }
    if (answer.get("value").isJsonNull()) {
      throw new IllegalStateException("the change threw");
    }
    return answer.getAsJsonObject("value");
  }

  void relay(String id, Map<String, String> fields) {
    send("record", Map.of("id", id, "fields", fields));
  }

  void send(String name, Object value) {
    send(Collections.singletonMap(name, value));
  }

  void send(Map<String, Object> line) {
    out.println(GSON.toJson(line));
  }

  /** Null once the case has hung up. */
  JsonObject receive() {
    try {
      return in.hasNext() ? GSON.fromJson(in.next(), JsonObject.class) : null;
    } catch (UncheckedIOException reset) {
      return null;
    }
  }

  static String describe(RuntimeException error) {
    return error + " " + List.of(error.getSuppressed());
  }

  private void refused(Refusal refusal, Target<?, ?> target) {
    JsonObject ending = new JsonObject();
    ending.addProperty("refused", refusal.status());
    ending.addProperty("key", target.full(refusal.key()));
    ending.addProperty("version", Objects.toString(refusal.version(), null));
    ending.add("picked", Target.parsed(refusal.picked()));
    ending.addProperty("step", refusal.step());
    out.println(ending);
  }

  /** Lets the case write between the start of a follower and its first record. */
  void hold() {
    send("called", true);
    in.next();
  }

  void listenForCancel() {
    Thread caller = Thread.currentThread();
    Runnable listen =
        () -> {
          if (in.hasNext()) {
            caller.interrupt();
          }
        };
    new Thread(listen).start();
  }

  private void answer() {
    Target<?, ?> target = null;
    try {
      request = GSON.fromJson(in.next(), Request.class);
      target = request.store().equals("jedis") ? new JedisTarget(this) : new SpringTarget(this);
      if (request.op().startsWith("wait")) {
        listenForCancel();
      }
      send(
          request.op().equals("mirror")
              ? target.mirror()
              : Collections.singletonMap("ok", target.run()));
    } catch (StateStore.RefusedException error) {
      refused(error.refusal, target);
    } catch (vstate.spring.Store.RefusedException error) {
      refused(error.refusal, target);
    } catch (Retry.GaveUpException error) {
      send("gaveUp", error.getMessage());
    } catch (ReceiptException error) {
      send("receipt", error.getMessage());
    } catch (UnknownOutcomeException error) {
      send("unknown", error.getMessage());
    } catch (UnconfirmedException error) {
      send("unconfirmed", error.getMessage());
    } catch (GapException error) {
      send("gap", error.getMessage());
    } catch (InterruptedException | CancellationException | RedisCommandInterruptedException e) {
      send("cancelled", true);
    } catch (RuntimeException error) {
      send("error", describe(error));
    }
  }

  public static void main(String[] args) throws IOException {
    // Lettuce would report each lost reply.
    LogManager.getLogManager().reset();
    try (ServerSocket server = new ServerSocket(0, 512, InetAddress.getByName("127.0.0.1"))) {
      System.out.println(server.getLocalPort());
      while (true) {
        new Thread(new Driver(server.accept())::answer).start();
      }
    }
  }
}
