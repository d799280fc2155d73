# Tables and figures from the files in run=FOLDER.
_target_: semcomm.tasks.report.ReportTask
