<?xml version="1.0" encoding="UTF-8"?>
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>vstate</groupId>
    <artifactId>vstate-parent</artifactId>
    <version>0.5.0</version>
  </parent>
  <artifactId>vstate-seqera</artifactId>
  <description>A provider on vstate for Seqera's lib-data-store-state-redis</description>

  <dependencies>
    <!-- The library brings its own Jedis, whose version should win. -->
    <dependency>
      <groupId>redis.clients</groupId>
      <artifactId>jedis</artifactId>
      <version>${jedis.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <!-- The library isn't in a public repository, so the adapter compiles against stand-ins. -->
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.basedir}/src/main/java</root>
                <root>${project.basedir}/src/stand-ins</root>
              </compileSourceRoots>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <excludes>
            <exclude>io/**</exclude>
          </excludes>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
