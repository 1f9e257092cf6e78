package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.lettuce.core.RedisCommandInterruptedException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;

/** Lets the cases in tests/clients call both stores. driver.rs there describes the protocol. */
final class Driver {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();

  private final Iterator<String> in;
  private final PrintWriter out;
  final Request request;

  /** A store on one server or cluster. */
  interface Target {
    Object run(Driver call) throws InterruptedException;
  }

  record Request(
      String store,
      boolean cluster,
      String op,
      String key,
      String once,
      String feed,
      String witness,
      String after,
      int attempts,
      long windowMs,
      long pauseMs,
      long ttlMs,
      long timeoutMs,
      JsonObject value,
      List<String> pick,
      List<List<JsonElement>> when,
      JsonObject edit) {
    Retry retry() {
      Duration pause = Duration.ofMillis(pauseMs);
      return new Retry(attempts, Duration.ofMillis(windowMs), pause, pause);
    }

    String[] laterPicks() {
      return pick.stream().skip(1).toArray(String[]::new);
    }

    Clauses conditions() {
      Clauses clauses = new Clauses();
      when.forEach(condition -> addCondition(clauses, condition));
      return clauses;
    }

    Clauses clauses() {
      Clauses all = new Clauses();
      edit.asMap()
          .forEach(
              (name, part) -> {
                switch (name) {
                  case "when" ->
                      part.getAsJsonArray()
                          .forEach(c -> addCondition(all, c.getAsJsonArray().asList()));
                  case "put" -> members(part).forEach((at, value) -> all.put(at, value.toString()));
                  case "incr" ->
                      members(part).forEach((at, value) -> all.incr(at, value.getAsNumber()));
                  case "append" ->
                      members(part).forEach((at, value) -> all.append(at, value.toString()));
                  case "remove" ->
                      part.getAsJsonArray().forEach(at -> all.remove(at.getAsString()));
                  default -> all.pick(GSON.fromJson(part, String[].class));
                }
              });
      return all;
    }
  }

  private Driver(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    in =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))
            .lines()
            .iterator();
    out = new PrintWriter(socket.getOutputStream(), true, UTF_8);
    request = GSON.fromJson(in.next(), Request.class);
  }

  private static Map<String, JsonElement> members(JsonElement object) {
    return object.getAsJsonObject().asMap();
  }

  private static void addCondition(Clauses clauses, List<JsonElement> parts) {
    String pointer = parts.get(0).getAsString();
    if (parts.size() == 2) {
      clauses.when(pointer, parts.get(1).getAsString());
    } else {
      clauses.when(pointer, parts.get(1).getAsString(), parts.get(2).toString());
    }
  }

  static Object shown(long version, Object value) {
    return Map.of("version", Long.toString(version), "value", value);
  }

  static Object shown(Clauses.Picked picked) {
    JsonObject members = new JsonObject();
    picked.members().forEach((at, json) -> members.add(at, JsonParser.parseString(json)));
    return shown(picked.version(), members);
  }

  JsonObject change(JsonObject value) {
    send("change", value);
    JsonObject answer = GSON.fromJson(in.next(), JsonObject.class);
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

  private void send(String name, Object value) {
    out.println(GSON.toJson(Collections.singletonMap(name, value)));
  }

  private void listenForCancel() {
    Thread caller = Thread.currentThread();
    Runnable listen =
        () -> {
          if (in.hasNext()) {
            caller.interrupt();
          }
        };
    new Thread(listen).start();
  }

  private void answer(Map<String, Target> targets) {
    try {
      if (List.of("wait", "follow").contains(request.op())) {
        listenForCancel();
      }
      send("ok", targets.get(request.store() + request.cluster()).run(this));
    } catch (StateStore.RefusedException error) {
      send("refused", error.status);
    } catch (vstate.spring.Store.RefusedException error) {
      send("refused", error.status);
    } catch (Retry.GaveUpException error) {
      send("gaveUp", error.getMessage());
    } catch (InterruptedException | CancellationException | RedisCommandInterruptedException e) {
      send("cancelled", true);
    } catch (RuntimeException error) {
      send("error", error.toString());
    }
  }

  public static void main(String[] args) throws IOException {
    Map<String, Target> targets = new HashMap<>();
    for (boolean cluster : List.of(false, true)) {
      int port = OnServers.port(cluster);
      targets.put("jedis" + cluster, new JedisTarget(port, cluster));
      targets.put("spring" + cluster, new SpringTarget(port, cluster));
    }
    try (ServerSocket server = new ServerSocket(0, 128, InetAddress.getByName("127.0.0.1"))) {
      System.out.println(server.getLocalPort());
      while (true) {
        Driver call = new Driver(server.accept());
        new Thread(() -> call.answer(targets)).start();
      }
    }
  }
}
