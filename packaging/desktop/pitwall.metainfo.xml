<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.pitwall.Pitwall</id>
  <name>Pitwall</name>
  <summary>Launch and watch GPU and TPU jobs</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Pitwall shows which job holds which device, how healthy each device is, and why a job waits or has failed. It
      launches, kills and benchmarks jobs on this machine, on SSH hosts, and on Slurm, Kubernetes and Ray clusters.
    </p>
  </description>
  <launchable type="desktop-id">pitwall.desktop</launchable>
  <content_rating type="oars-1.1"/>
</component>
