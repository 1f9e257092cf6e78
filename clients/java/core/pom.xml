<?xml version="1.0" encoding="UTF-8"?>
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>vstate</groupId>
    <artifactId>vstate-parent</artifactId>
    <version>0.5.0</version>
  </parent>
  <artifactId>vstate-core</artifactId>
  <description>What the Jedis and the Spring store share</description>
</project>
