-- The reviewed prospects make way for their new rows, and the others get a new record date. This needs no customer.

SELECT repeated('Prospect.csv', 'AgencyID', AgencyID)
FROM ProspectRecords GROUP BY AgencyID HAVING count(*) > 1;

DELETE FROM Prospect WHERE AgencyID IN (SELECT AgencyID FROM ReviewedProspects);

-- One that has left the file keeps its date.
UPDATE Prospect
SET SK_RecordDateID = batch_date_key(), BatchID = $batch
WHERE NOT EXISTS (FROM ProspectChanges WHERE StoredID = Prospect.AgencyID);
