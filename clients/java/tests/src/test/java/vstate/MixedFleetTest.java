package vstate;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.github.f4b6a3.tsid.TsidCreator;
import com.google.gson.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.Pool;
import vstate.seqera.VstateProvider;

/** Beside writers that stamp their own TSIDs and use the Lua CAS. */
class MixedFleetTest extends OnServers {
  /** As a store of the library does it, whichever provider is beneath it. */
  static Job addFramed(Supplier<String> get, BiPredicate<Long, String> replaceIf) {
    while (true) {
      JsonObject stored = GSON.fromJson(get.get(), JsonObject.class);
      long expected = stored.has("@v") ? stored.get("@v").getAsLong() : 0;
      Job next =
          GSON.fromJson(stored, Job.class).next().withVersion(TsidCreator.getTsid().toLong());
      String framed = "{\"@v\":" + next.version() + "," + GSON.toJson(next).substring(1);
      if (replaceIf.test(expected, framed)) {
        return next;
      }
    }
  }

  Job addThroughLua(String script) {
    String key = prefix + ":a";
    return addFramed(
        () -> redis.get(key),
        (expected, framed) ->
            redis.eval(script, List.of(key), List.of("" + expected, framed, "900000")).equals(1L));
  }

  Job addThroughProvider(VstateProvider provider) {
    String key = prefix + ":a";
    return addFramed(
        () -> provider.get(key),
        (expected, framed) -> provider.replaceIf(key, expected, framed, Duration.ofHours(1)));
  }

  Job addThroughReplaceIf() {
    Optional<Job> landed = Optional.empty();
    while (landed.isEmpty()) {
      landed = store.replaceIf("a", store.get("a").orElseThrow().next());
    }
    return landed.get();
  }

  @Test
  void noUpdateIsLost() throws Exception {
    String script = Files.readString(Path.of("../../../tests/support/cas.lua"));
    redis.set(prefix + ":a", "{\"count\":0}");
    List<Callable<Job>> writes = new ArrayList<>();
    try (Pool<Jedis> pool = ProviderTest.pool()) {
      for (int round = 0; round < 200; round++) {
        writes.add(() -> addThroughLua(script));
        writes.add(() -> store.update("a", Job::next));
        writes.add(this::addThroughReplaceIf);
        // The library's pool knows no cluster.
        if (!cluster) {
          writes.add(() -> addThroughProvider(new VstateProvider(pool)));
        }
      }
      List<Job> landed = race(writes);
      assertEquals(writes.size(), landed.stream().map(Job::count).distinct().count());
    }
    Job last = addThroughLua(script);
    assertEquals(writes.size() + 1, last.count());
    assertEquals(Optional.of(last), store.get("a"));
  }
}
