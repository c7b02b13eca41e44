document.getElementById("app")?.append("dumpview report");
