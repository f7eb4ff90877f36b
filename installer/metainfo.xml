<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <!-- The format asks for a domain name, and the project has none. -->
  <id>invalid.millrace.Millrace</id>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <name>Millrace</name>
  <summary>Design, profile and export tf.data pipelines</summary>
  <description>
    <p>
      Draw a tf.data input pipeline or import a script, run it on the built-in multithreaded engine, and see which stage
      holds it back. Millrace finds mistakes that silently spoil training, tries rewrites, and exports Python, Options
      and RunOptions for the training job. It needs no TensorFlow to run.
    </p>
  </description>
  <launchable type="desktop-id">millrace.desktop</launchable>
  <provides>
    <binary>millrace</binary>
    <binary>millrace-cli</binary>
    <mediatype>application/x-millrace</mediatype>
    <mediatype>application/x-millrace-profile</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
