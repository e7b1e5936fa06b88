CREATE TEMPORARY VIEW DueDimDate AS SELECT * EXCLUDE (filename, line) FROM DateFile;

CREATE TEMPORARY VIEW DueDimTime AS SELECT * EXCLUDE (filename, line) FROM TimeFile;

CREATE TEMPORARY VIEW DueIndustry AS FROM IndustryFile;

CREATE TEMPORARY VIEW DueStatusType AS FROM StatusTypeFile;

CREATE TEMPORARY VIEW DueTaxRate AS FROM TaxRateFile;

CREATE TEMPORARY VIEW DueTradeType AS FROM TradeTypeFile;

CREATE TEMPORARY VIEW DueDimBroker (
    BrokerID, ManagerID, FirstName, LastName, MiddleInitial, Branch, Office, Phone
) AS
SELECT * EXCLUDE (EmployeeJobCode, filename, line) FROM HRFile WHERE EmployeeJobCode = 314;
