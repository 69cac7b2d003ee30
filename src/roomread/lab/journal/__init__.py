"""Results for a journal: APA tables and a draft of the methods in Word, and every number in a workbook."""
