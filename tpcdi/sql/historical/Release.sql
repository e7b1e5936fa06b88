-- Frees the memory of what is now in the warehouse, before the large tables need it.

DROP TABLE Actions, CustomerVersions, AccountVersions, NewCustomers;
DROP TABLE ProspectRecords, ProspectChanges, ReviewedProspects, TouchedAddresses;
DROP TABLE CompanyRecords, CompanyVersions, SecurityVersions;
