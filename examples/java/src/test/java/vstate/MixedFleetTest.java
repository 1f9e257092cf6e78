package vstate;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.github.f4b6a3.tsid.TsidCreator;
import com.google.gson.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** Beside writers that stamp their own TSIDs and use the Lua CAS. */
class MixedFleetTest extends OnServers {
  Job addThroughLua(String script) {
    List<String> key = List.of(prefix + ":a");
    while (true) {
      JsonObject stored = GSON.fromJson(redis.get(key.get(0)), JsonObject.class);
      String expected = stored.has("@v") ? stored.get("@v").getAsString() : "0";
      Job next =
          GSON.fromJson(stored, Job.class).next().withVersion(TsidCreator.getTsid().toLong());
      String framed = "{\"@v\":" + next.version() + "," + GSON.toJson(next).substring(1);
      if (redis.eval(script, key, List.of(expected, framed, "900000")).equals(1L)) {
        return next;
      }
    }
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
    String script = Files.readString(Path.of("../../tests/support/cas.lua"));
    redis.set(prefix + ":a", "{\"count\":0}");
    List<Callable<Job>> writes = new ArrayList<>();
    for (int round = 0; round < 200; round++) {
      writes.add(() -> addThroughLua(script));
      writes.add(() -> store.update("a", Job::next));
      writes.add(this::addThroughReplaceIf);
    }
    List<Job> landed = race(writes);
    assertEquals(600, landed.stream().map(Job::count).distinct().count());
    Job last = landed.stream().filter(job -> job.count() == 600).findAny().orElseThrow();
    assertEquals(Optional.of(last), store.get("a"));
  }
}
